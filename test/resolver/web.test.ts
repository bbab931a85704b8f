import assert from 'node:assert/strict';
import { chmodSync, existsSync, writeFileSync } from 'node:fs';
import { describe, test } from 'node:test';
import { below, hashOf, npmRegistry, siteFiles, tgzOf, webServer, zipOf } from '../helpers/web.ts';
import { read, skills, skillText, write } from '../helpers/world.ts';
import { bothFiles, cached, coldCache, entries, LOCK, names, pins, setUp, VECTOR } from './pinned.ts';

const settings = (world, text) => write(world.user, { '.config/skillmount/config.yaml': text });
const assigned = (server, files, source) => Object.assign(server.files, files) && server.url + source;

/** Each publishes a SKILL.md for pdf, and gives the source. */
const KINDS = {
  'a site of version 0.2': async (server, text) =>
    assigned(server, siteFiles({ pdf: await tgzOf({ 'SKILL.md': text }) }), ''),
  'a site of version 0.1, under a path': (server, text) =>
    assigned(
      server,
      below('/docs/.well-known/skills', {
        'index.json': JSON.stringify({
          skills: [{ name: 'pdf', description: 'd', files: ['SKILL.md', 'my notes/a.md'] }],
        }),
        'pdf/SKILL.md': text,
        'pdf/my%20notes/a.md': 'a',
      }),
      '/docs',
    ),
  'an archive at a URL': (server, text) =>
    assigned(server, { '/x.skill': zipOf({ 'pdf/SKILL.md': text }) }, '/x.skill'),
  'an archive at a URL that does not look like one': async (server, text) =>
    assigned(server, { '/api/download': await tgzOf({ 'SKILL.md': text }) }, '/api/download?id=7'),
  'a bare SKILL.md': (server, text) => assigned(server, { '/docs/skill.md': text }, '/docs/skill.md'),
  'an npm package': async (server, text, version) => {
    await server.publish('@acme/tools', version, { 'dist/skills/pdf/SKILL.md': text });
    return 'npm:@acme/tools';
  },
};

describe('each kind is added, placed, repaired, pulled through a share and updated', { concurrency: 2 }, () => {
  for (const [kind, publish] of Object.entries(KINDS)) {
    test(kind, async (t) => {
      const { world, project } = setUp(t);
      const server = await npmRegistry(world);
      write(world.user, { '.npmrc': `registry=${server.url}\n` });
      const source = await publish(server, skillText('pdf'), '1.0.0');
      await world.ok(project, ['add', source]);
      assert.equal(entries(project)[0].source, source);
      for (const text of bothFiles(project)) assert.match(text, /^version: 2$/m);
      world.commit(project);
      await world.ok(project, 'place', coldCache(world));
      assert.equal(read(project, '.claude/skills/pdf/SKILL.md'), skillText('pdf'));

      const file = `${cached(world, project, 'pdf')}/SKILL.md`;
      chmodSync(file, 0o644);
      writeFileSync(file, 'damaged');
      await world.ok(project, 'verify --repair');
      assert.equal(read(file), skillText('pdf'));

      const share = await world.serve(
        ['--pull', source.startsWith('npm:') ? 'npm:@acme' : server.host],
        coldCache(world),
      );
      const client = coldCache(world, { SKILLMOUNT_TOKEN: share.token, SKILLMOUNT_SHARE_ONLY: '1' });
      await world.ok(project, `fetch --from ${share.url}`, client);

      const before = bothFiles(project);
      await world.ok(project, 'update');
      assert.deepEqual(bothFiles(project), before);
      await publish(server, skillText('pdf', 'v2'), '1.1.0');
      await world.ok(project, 'update');
      assert.equal(read(cached(world, project, 'pdf'), 'SKILL.md'), skillText('pdf', 'v2'));
    });
  }
});

test("once a URL's bytes change, the pinned skill comes from the cache, or the error says what happened", async (t) => {
  const { world, project } = setUp(t);
  const bytes = zipOf(VECTOR.files);
  const server = await webServer(world, { '/a.zip': bytes });
  await world.ok(project, `add ${server.url}/a.zip`);
  const integrity = `sha256-${hashOf(bytes, 'sha256', 'base64')}`;
  assert.deepEqual(pins(project).a, {
    source: `${server.url}/a.zip`,
    type: 'file',
    integrity,
    path: '.',
    digest: VECTOR.digest,
  });
  world.commit(project);

  // Forges pack the same files anew from time to time.
  server.files['/a.zip'] = await tgzOf(VECTOR.files);
  await world.ok(project, 'fetch', coldCache(world));
  server.files['/a.zip'] = zipOf({ 'a/SKILL.md': skillText('a', 'v2') });
  await world.fails(
    project,
    'fetch',
    /a\.zip has changed since a was pinned.*\nhint: .*--from.*update a/,
    coldCache(world),
  );
  await world.ok(project, 'place');
  assert.equal(read(project, '.claude/skills/a/SKILL.md'), VECTOR.files['a/SKILL.md']);
});

test("a site's older artifact is fetched by the lock's URL, but only from below the site", async (t) => {
  const { world, project } = setUp(t);
  const server = await webServer(world, siteFiles({ pdf: skillText('pdf') }, '/team'));
  await world.ok(project, `add ${server.url}/team/.well-known/agent-skills/index.json`);
  world.commit(project);
  Object.assign(
    server.files,
    siteFiles({ pdf: skillText('pdf', 'v2') }, '/team'),
    siteFiles({ pdf: skillText('pdf') }, '/other'),
  );
  await world.ok(project, 'fetch', coldCache(world));

  world.commit(project, { [LOCK]: read(project, LOCK).replace('/team/.well-known', '/other/.well-known') });
  await world.fails(project, 'fetch', /has changed since pdf was pinned/, coldCache(world));
  assert.ok(!server.seen.some(({ url }) => url.startsWith('/other')));
});

test('an artifact that does not match its index is never pinned, and costs the other skills nothing', async (t) => {
  const { world, project } = setUp(t);
  const files = siteFiles({ pdf: skillText('pdf'), docx: skillText('docx') });
  const index = '/.well-known/agent-skills/index.json';
  files[Object.keys(files).find((path) => path.includes('docx'))] = skillText('docx', 'swapped');
  files[index] = `\ufeff${files[index].replace('[', '[{"name":"x","type":"mcp"},')}`;
  const { url } = await webServer(world, files);
  await world.fails(project, `add ${url}/.well-known/agent-skills/docx`, /docx does not match the digest in its index/);
  const { stderr } = await world.ok(project, `add ${url} --all`);
  assert.match(stderr, /skipped 1 of the entries[\s\S]*skipped docx: /);
  assert.deepEqual(names(project), ['pdf']);

  files[index] = files[index].replace('0.2.0', '0.9.0');
  await world.fails(project, `add ${url} --all`, /a format that this release does not read\nhint: upgrade/);
});

test('a site under a path is found on a server that answers every other path with a page', async (t) => {
  const { world, project } = setUp(t);
  const files = below('/docs/.well-known/skills', {
    'index.json': JSON.stringify({ skills: [{ name: 'pdf', description: 'd', files: ['SKILL.md'] }] }),
    'pdf/SKILL.md': skillText('pdf'),
  });
  const { url } = await webServer(
    world,
    new Proxy(files, { get: (_, path) => files[path] ?? '<!doctype html>\n<p>Welcome' }),
  );
  await world.ok(project, `add ${url}/docs`);
  assert.deepEqual(entries(project), [{ source: `${url}/docs`, type: 'site', select: ['pdf'] }]);
});

test('a URL that is no repository, site or file is refused with all that was tried', async (t) => {
  const { world, project } = setUp(t);
  const { url } = await webServer(world, { '/blog': '<html>', '/blog/.well-known/skills/index.json': '<html>' });
  await world.fails(
    project,
    `add ${url}/blog`,
    /not found\n[\s\S]*has no index of skills[\s\S]*neither a zip or tar archive/,
  );
});

test("a private site's token goes to that host alone, and into no file", async (t) => {
  const { world, project } = setUp(t);
  const cdn = await webServer(world, { '/pdf': skillText('pdf'), '/docx': skillText('docx') });
  const files = siteFiles({ pdf: skillText('pdf'), docx: skillText('docx') });
  const [index, pdf] = Object.keys(files);
  files[pdf] = { redirect: `${cdn.url}/pdf` };
  files[index] = files[index].replace(/docx-\w+/, `${cdn.url}/docx?signature=hunter2`);
  const site = await webServer(world, files, { token: 'hunter2' });
  await world.fails(
    project,
    `add ${site.url} --all`,
    new RegExp(`401.*\nhint: .*SKILLMOUNT_SITE_TOKENS=${site.host}=`),
  );

  const env = { SKILLMOUNT_SITE_TOKENS: `${cdn.host}=another ${site.host}=hunter2` };
  const { stdout, stderr } = await world.ok(project, `add ${site.url} --all --verbose`, { env });
  assert.doesNotMatch([stdout, stderr, ...bothFiles(project)].join(), /hunter2/);
  world.commit(project);
  settings(world, `site_tokens:\n  ${site.host}: hunter2\n`);
  await world.ok(project, 'fetch', coldCache(world));
  assert.deepEqual(
    cdn.seen.map(({ authorization }) => authorization),
    Array(4).fill(undefined),
  );
});

test("a URL's password and signature are sent in that call, and are not stored", async (t) => {
  const { world, project } = setUp(t);
  const server = await webServer(world, { '/a.zip': zipOf(VECTOR.files) });
  await world.ok(project, `add http://me:hunter2@${server.host}/a.zip?design=1&X-Amz-Signature=hunter2`);
  assert.deepEqual(server.seen, [
    { url: '/a.zip?design=1&X-Amz-Signature=hunter2', authorization: `Basic ${btoa('me:hunter2')}` },
  ]);
  assert.equal(pins(project).a.source, `${server.url}/a.zip?design=1`);
});

test('plain http is refused for any host but loopback, also after a redirect', async (t) => {
  const { world, project } = setUp(t);
  const proxy = await webServer(world);
  const server = await webServer(world, { '/a.zip': { redirect: 'http://files.invalid/a.zip' } });
  const options = { env: { HTTP_PROXY: proxy.url }, status: 2 };
  for (const url of ['http://files.invalid', server.url])
    await world.fails(project, `add ${url}/a.zip`, /files.invalid\/a.zip is not an https URL/, options);
  assert.deepEqual(proxy.seen, []);
});

test('under allow_sources, no artifact, redirect or tarball is fetched from off the list', async (t) => {
  const { world, project } = setUp(t);
  const other = await webServer(world);
  const server = await npmRegistry(world);
  const files = siteFiles({ pdf: skillText('pdf') }, '/team');
  const [index] = Object.keys(files);
  Object.assign(server.files, {
    [index]: files[index].replace(/pdf-\w+/, `${other.url}/pdf`),
    '/team/a.zip': { redirect: `${other.url}/a.zip` },
  });
  await server.publish('@acme/tools', '1.0.0', skills('pdf'), { at: other });
  write(world.user, { '.npmrc': `registry=${server.url}\n` });
  settings(world, `allow_sources: [${server.host}/team, "npm:@acme"]\n`);
  const sources = [
    `${server.url}/team/a.zip`,
    `${server.url}/team/.well-known/agent-skills`,
    `${server.url}/teammate/a.zip`,
    `${server.url}/team/..%2fx/a.zip`,
  ];
  for (const source of [...sources, 'npm:@acme/tools', 'npm:@acmeish/tools', world.path('github/acme/skills.git')])
    await world.fails(project, ['add', source], /is not among the allowed sources/);
  assert.deepEqual(other.seen, []);
});

test('add pins no blocked digest, and contacts no source on a share-only machine', async (t) => {
  const { world, project } = setUp(t);
  const server = await webServer(world, { '/a.zip': zipOf(VECTOR.files) });
  await world.fails(project, `add ${server.url}/a.zip`, /SHARE_ONLY forbids/, { env: { SKILLMOUNT_SHARE_ONLY: '1' } });
  assert.deepEqual(server.seen, []);
  settings(world, `blocked: ${VECTOR.digest}\n`);
  await world.fails(project, `add ${server.url}/a.zip`, /a is blocked by/);
  assert.deepEqual(bothFiles(project), [false, false]);
});

test('a package is pinned by version and integrity, within its range, and no script of it runs', async (t) => {
  const { world, project } = setUp(t);
  const registry = await npmRegistry(world);
  const env = { npm_config_registry: registry.url };
  const scripts = { postinstall: `touch ${world.path('ran')}`, prepare: `touch ${world.path('ran')}` };
  const files = {
    ...VECTOR.files,
    'package.json': JSON.stringify({ scripts }),
    ...below('node_modules/x', skills('x')),
  };
  const { integrity } = await registry.publish('tools', '1.2.0', files);
  await registry.publish('tools', '1.3.0-beta.1', skills('a'), { tag: 'next' });
  await registry.publish('tools', '2.0.0', skills('a'));
  await world.ok(project, 'add npm:tools@^1 --all', { env });
  const pin = {
    source: 'npm:tools',
    ref: '^1',
    type: 'npm',
    tag: '1.2.0',
    integrity,
    path: 'a',
    digest: VECTOR.digest,
  };
  assert.deepEqual(pins(project), { a: pin });
  assert.ok(!existsSync(world.path('ran')));

  await world.ok(project, 'add npm:tools@next', { env });
  assert.equal(pins(project).a.tag, '1.3.0-beta.1');
  await world.fails(project, 'add npm:tools@3', /has no version 3\nhint: latest is 2.0.0/, { env });
  registry.files['/tools/-/2.0.0.tgz'] = await tgzOf(below('package', skills('b')));
  await world.fails(project, 'add npm:tools', /does not match the hash that the registry gives/, { env });
});

test("the user's .npmrc gives a scope's registry and token, which no other host gets", async (t) => {
  const { world, project } = setUp(t);
  const [registry, cdn, stranger] = [
    await npmRegistry(world, { token: 'hunter2' }),
    await webServer(world),
    await npmRegistry(world),
  ];
  await registry.publish('@acme/tools', '1.0.0', skills('pdf'), { at: cdn });
  await stranger.publish('tools', '1.0.0', skills('docx'));
  const variable = ['$', '{NPM_TOKEN}'].join('');
  write(world.user, {
    '.npmrc': `\ufeff@acme:registry = ${registry.url}/\r\n; A comment\r\n//${registry.host}/:_authToken=${variable}\r\n`,
  });
  write(project, { '.npmrc': `registry=${stranger.url}\n//${stranger.host}/:_authToken=${variable}\n` });
  await world.fails(project, 'add npm:@acme/tools', /401.*\nhint: a private package needs a token/);
  for (const name of ['@acme/tools', 'tools'])
    await world.ok(project, `add npm:${name}`, { env: { NPM_TOKEN: 'hunter2' } });
  assert.deepEqual(names(project), ['docx', 'pdf']);
  assert.deepEqual(
    [...cdn.seen, ...stranger.seen].filter(({ authorization }) => authorization),
    [],
  );
});
