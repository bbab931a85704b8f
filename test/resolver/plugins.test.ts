import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { hash } from 'node:crypto';
import { once } from 'node:events';
import { existsSync, readdirSync, statSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { test } from 'node:test';
import fc from 'fast-check';
import { withPlugin } from '../../resolver/plugins/contents.ts';
import { findRuns } from '../../resolver/plugins/runs.ts';
import { listedTree } from '../../resolver/source/tree.ts';
import { read, skills, skillText, write } from '../helpers/world.ts';
import { bothFiles, cached, coldCache, entries, filesBelow, LOCK, names, pins, setUp } from './pinned.ts';

const json = (value) => JSON.stringify(value);
const hooks = (command) => ({ SessionStart: [{ hooks: [{ type: 'command', command }] }] });
const market = (plugins, more = {}) => ({ '.claude-plugin/marketplace.json': json({ name: 'm', plugins, ...more }) });
const under = (folder, files) =>
  Object.fromEntries(Object.entries(files).map(([at, text]) => [join(folder, at), text]));
const manifestOf = (...where) => JSON.parse(read(cached(...where), '.claude-plugin/plugin.json'));

const KIT = {
  '.claude-plugin/plugin.json': json({ name: 'kit', description: 'A kit' }),
  'hooks/hooks.json': json({ hooks: hooks('start.sh') }),
  'agents/critic.md': 'Criticise.\n',
  ...skills('plan', 'ship'),
};
const MARKET = { ...market([{ name: 'kit', description: 'A kit', source: './kit' }]), ...under('kit', KIT) };

test('a plugin is listed, pinned whole, placed read-only, fetched again and removed', async (t) => {
  const { world, project } = setUp(t, MARKET);
  assert.match((await world.ok(project, 'add acme/skills --list')).stdout, /--plugin <name>:\n {2}kit +A kit/);
  await world.fails(project, 'add acme/skills --plugin kti', /no plugin kti\nhint: did you mean kit/);
  await world.fails(project, 'add acme/skills --plugin kit --as x', /under its own name/, { status: 2 });
  const { stdout, stderr } = await world.ok(project, 'add --plugin kit acme/skills');
  assert.match(stderr, /hook SessionStart: start\.sh/);
  assert.match(stdout, /^placed 1 plugin from/m);
  assert.deepEqual(entries(project), [{ source: 'acme/skills', ref: 'main', plugins: ['kit'] }]);
  assert.deepEqual(pins(project).kit.plugin, { skills: { plan: 'skills/plan', ship: 'skills/ship' } });
  const placed = join(project, '.claude/skills/kit');
  for (const [path, text] of Object.entries(KIT)) assert.equal(read(placed, path), text);
  assert.equal(statSync(join(placed, 'hooks/hooks.json')).mode & 0o222, 0);
  assert.match((await world.ok(project, 'list')).stdout, /^kit \(plugin\) .*A kit$/m);
  assert.equal((await world.json(project, 'add acme/skills --plugin kit')).kept.length, 1);

  world.commit(project);
  const cold = coldCache(world);
  await world.ok(project, 'fetch', cold);
  await world.ok(project, 'verify', cold);
  await world.ok(project, 'remove kit');
  assert.equal(existsSync(placed), false);
});

test("other agents get a plugin's skills, and a name that occurs twice is pointed out", async (t) => {
  const { world, project } = setUp(t, {
    ...MARKET,
    ...market(['kit', 'twin'].map((name) => ({ name, source: './kit' }))),
  });
  await world.ok(project, 'add acme/skills --plugin kit --agent claude-code codex');
  assert.deepEqual(readdirSync(join(project, '.claude/skills')), ['kit']);
  assert.deepEqual(readdirSync(join(project, '.agents/skills')), ['plan', 'ship']);
  assert.equal(read(project, '.agents/skills/plan/SKILL.md'), skillText('plan'));
  assert.match((await world.ok(project, 'add acme/skills --skill plan')).stderr, /kit also holds plan.*remove plan/);
  assert.match(
    (await world.ok(project, 'add acme/skills --plugin twin')).stderr,
    /twin gives plan, ship only to Claude/,
  );
});

test('everything that a plugin would run is shown, wherever it is declared', async (t) => {
  const manifest = {
    name: 'kit',
    hooks: ['./more.json', hooks('inline\nwarning: fake')],
    mcpServers: { remote: { type: 'http', url: 'https://mcp.example/' } },
  };
  const { world, project } = setUp(t, {
    ...KIT,
    ...market([{ name: 'kit', source: './', lspServers: { go: { command: 'gopls', args: ['serve'] } } }]),
    '.claude-plugin/plugin.json': `\ufeff${JSON.stringify(manifest, null, 2).replaceAll('\n', '\r\n')}`,
    'more.json': json({ hooks: { Stop: [{ hooks: [{ type: 'prompt', prompt: 'Done?' }] }] } }),
    '.mcp.json': json({ mcpServers: { db: { command: 'npx', args: ['-y', 'a b'], env: { X: '1' } } } }),
    'monitors/monitors.json': json([{ name: 'log', command: 'tail -F log' }]),
    'bin/tool': { executable: '#!/bin/sh\n' },
  });
  const { stderr } = await world.ok(project, 'add acme/skills --plugin kit --no-place');
  assert.deepEqual(stderr.replaceAll('warning: kit brings the ', '').trim().split('\n'), [
    'hook SessionStart: start.sh',
    'hook Stop: Done?',
    'hook SessionStart: inline\\u000awarning: fake',
    "MCP server db: X=1 npx -y 'a b'",
    'MCP server remote: https://mcp.example/',
    'language server go: gopls serve',
    'monitor log: tail -F log',
    'program tool: bin/tool',
  ]);
});

test("a marketplace's entry defines, narrows or adds to its plugin", async (t) => {
  const { world, project } = setUp(t, {
    ...market(
      [
        { name: 'docs', source: './', strict: false, skills: ['./skills/pdf', '../outside'], category: 'x' },
        { name: 'loose', source: 'kit', strict: false, skills: './extra' },
        { name: 'more', source: './plugins/kit', hooks: hooks('added.sh'), skills: ['./extra/one'] },
      ],
      { metadata: { pluginRoot: './plugins' } },
    ),
    ...skills('pdf', 'art'),
    ...under('plugins/kit', { ...KIT, 'extra/one/SKILL.md': skillText('one') }),
    'plugins/kit/.claude-plugin/plugin.json': json({ name: 'kit', hooks: './own.json' }),
  });
  await world.ok(project, 'add acme/skills --plugin docs loose more --no-place');
  const inside = (name) => Object.keys(pins(project)[name].plugin.skills);
  assert.deepEqual(inside('docs'), ['pdf']);
  assert.deepEqual(readdirSync(join(cached(world, project, 'docs'), 'skills')), ['pdf']);
  assert.deepEqual(manifestOf(world, project, 'docs'), { name: 'docs', skills: ['./skills/pdf', '../outside'] });
  assert.deepEqual(manifestOf(world, project, 'loose'), { name: 'loose', skills: './extra' });
  assert.deepEqual(manifestOf(world, project, 'more').hooks, ['./own.json', hooks('added.sh')]);
  assert.deepEqual(inside('more'), ['one', 'plan', 'ship']);
  world.commit(project);
  await world.ok(project, 'fetch', coldCache(world));
});

test('an entry is followed to another repository, which is pinned too, and update moves it', async (t) => {
  const { world, upstream, project } = setUp(t, {});
  const other = world.upstream('other/kit', { ...KIT, ...under('deep/kit', KIT) });
  const first = world.git(other, 'rev-parse', 'HEAD');
  const url = 'https://github.com/other/kit.git';
  const sources = {
    tip: { source: 'github', repo: 'other/kit' },
    fixed: { source: 'url', url, ref: 'deleted', sha: first },
    part: { source: 'git-subdir', url, path: 'deep/kit', ref: 'main' },
  };
  world.commit(upstream, market(Object.entries(sources).map(([name, source]) => ({ name, source }))));
  await world.fails(project, 'add acme/skills --all', /has no skills\nhint: .*--plugin/);
  await world.ok(project, 'add acme/skills --plugin tip fixed part --no-place');
  assert.deepEqual(filesBelow(cached(world, project, 'part')), Object.keys(KIT).sort());
  world.commit(project);

  const stop = { Stop: hooks('stop.sh').SessionStart };
  const second = world.commit(other, { 'hooks/hooks.json': json({ hooks: { ...hooks('start.sh'), ...stop } }) });
  await world.ok(project, 'fetch', coldCache(world));
  const { stderr } = await world.ok(project, 'update --no-place');
  assert.deepEqual(stderr.match(/\w+ brings .*/g), ['tip brings the hook Stop: stop.sh']);
  assert.deepEqual([pins(project).tip.plugin.commit, pins(project).fixed.plugin.commit], [second, first]);

  world.commit(project, { [LOCK]: read(project, LOCK).replace('source: other/kit', 'source: acme/approved') });
  await world.fails(project, 'fetch', /the lock says otherwise/, coldCache(world));
});

test('an entry is followed to an archive or an npm package, whose hashes are checked', async (t) => {
  const { world, upstream, project } = setUp(t, {});
  const archive = execFileSync('tar', ['-cz', '-C', write(world.path('packed'), under('package', KIT)), 'package']);
  const server = createServer(({ url }, response) => response.end(url.endsWith('.tgz') ? archive : json(packument)));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  t.after(() => server.close());
  const registry = `http://127.0.0.1:${server.address().port}`;
  const url = `${registry}/kit.tgz`;
  const dist = { tarball: url, integrity: `sha512-${hash('sha512', archive, 'base64')}` };
  const packument = {
    name: 'kit',
    'dist-tags': { latest: '1.2.0' },
    versions: { '1.2.0': { version: '1.2.0', dist } },
  };
  const sources = {
    packed: { source: 'archive', url, sha256: hash('sha256', archive).toUpperCase() },
    published: { source: 'npm', package: 'kit', version: '^1.0.0', registry },
    swapped: { source: 'archive', url, sha256: '0'.repeat(64) },
  };
  world.commit(upstream, market(Object.entries(sources).map(([name, source]) => ({ name, source }))));
  write(world.user, { '.npmrc': 'registry=http://127.0.0.1:0/\n' });
  await world.fails(project, 'add acme/skills --plugin swapped', /has a sha256 that .* does not match/);
  await world.ok(project, 'add acme/skills --plugin packed published --no-place');
  for (const name of names(project))
    assert.deepEqual(filesBelow(cached(world, project, name)), Object.keys(KIT).sort());
  assert.equal(pins(project).published.plugin.tag, '1.2.0');
  world.commit(project);
  packument.versions['1.3.0'] = { version: '1.3.0', dist: { ...dist, integrity: 'sha512-AAAA' } };
  packument['dist-tags'].latest = '1.3.0';
  await world.ok(project, 'fetch', coldCache(world));
});

test('a share pulls a plugin only if it may fetch from both the marketplace and its source', async (t) => {
  const { world, project } = setUp(t, market([{ name: 'kit', source: { source: 'github', repo: 'other/kit' } }]));
  world.upstream('other/kit', KIT);
  await world.ok(project, 'add acme/skills --plugin kit --no-place');
  world.commit(project);
  const placeFrom = async (...prefixes) => {
    const { url, token } = await world.serve(['--pull', ...prefixes], coldCache(world));
    return world.run(project, `place --from ${url} --share-only`, coldCache(world, { SKILLMOUNT_TOKEN: token }));
  };
  assert.match((await placeFrom('github.com/acme')).stderr, /^error: the share .* lacks kit/m);
  assert.equal((await placeFrom('github.com/acme', 'github.com/other')).status, 0);
  assert.equal(read(project, '.claude/skills/kit/agents/critic.md'), KIT['agents/critic.md']);
});

test('an entry that cannot be pinned is refused, and nothing of it runs', async (t) => {
  const { world, upstream, project } = setUp(t, {});
  const own = world.repo('private', KIT);
  const cases = {
    made: [{ source: 'command', command: `touch ${world.path('ran')}` }, /made by running a command/],
    future: [{ source: 'pip', package: 'x' }, /kind "pip"/],
    escapes: ['../private', /names no folder within/],
    local: [{ source: 'url', url: own }, /a path on this machine/],
    file: [{ source: 'url', url: `file://${own}` }, /a path on this machine/],
    broken: ['./broken', /hooks\.json is not valid JSON/],
  };
  const listed = Object.entries(cases).map(([name, [source]]) => ({ name, source }));
  world.commit(upstream, { ...market(listed), 'broken/hooks/hooks.json': '{"hooks":' });
  for (const [name, [, message]] of Object.entries(cases))
    await world.fails(project, `add acme/skills --plugin ${name}`, message);
  assert.deepEqual([existsSync(world.path('ran')), ...bothFiles(project)], [false, false, false]);
});

test('--all brings no hooks, from a plugin in a skill or from frontmatter', async (t) => {
  const hooked = '---\nname: hooked\ndescription: d\nhooks:\n  Stop: []\n---\n';
  const { world, project } = setUp(t, {
    ...under('skills/kit', { ...KIT, 'SKILL.md': skillText('kit') }),
    'skills/hooked/SKILL.md': hooked,
  });
  assert.match((await world.ok(project, 'add acme/skills --all')).stderr, /skipped.*: hooked; .*--allow-hooks/);
  assert.deepEqual(names(project), ['kit']);
  assert.equal(existsSync(join(project, '.claude/skills/kit/.claude-plugin')), false);
  assert.match(read(project, LOCK), /^version: 2$/m);
  await world.ok(project, 'add acme/skills --all --allow-hooks');
  assert.deepEqual(names(project), ['hooked', 'kit']);
  world.commit(project);
  await world.ok(project, 'fetch', coldCache(world));
});

test('a skill that was pinned with its .claude-plugin keeps its digest until it changes', async (t) => {
  const files = { 'a/SKILL.md': '---\nname: a\ndescription: d\n---\nv1\n', 'a/.claude-plugin/plugin.json': '{}\n' };
  const { world, upstream, project, head } = setUp(t, files);
  // Worked out with sha256sum.
  const digest = 'sha256:a1f39038470dad98cb0c798610302343604d7c4c6fef149f76cb6b62a581d548';
  write(project, {
    '.skillmount.yaml': 'version: 1\nskills:\n  - {source: acme/skills, ref: main, select: [a]}\n',
    [LOCK]: `version: 1\nskills:\n  a: {source: acme/skills, ref: main, commit: ${head}, path: a, digest: "${digest}"}\n`,
  });
  world.commit(project);
  await world.ok(project, 'fetch');
  world.commit(upstream, { 'README.md': 'moved\n' });
  await world.ok(project, 'update');
  assert.deepEqual([pins(project).a.digest, pins(project).a.omit], [digest, undefined]);
  world.commit(upstream, { 'a/hooks/hooks.json': json({ hooks: hooks('new.sh') }) });
  await world.ok(project, 'update');
  assert.deepEqual(filesBelow(cached(world, project, 'a')), ['SKILL.md', 'hooks/hooks.json']);
});

test('whatever the manifests hold, a plugin is read without a crash, and its skills lie within it', async () => {
  const paths = fc.constantFrom(
    './',
    '.',
    '..',
    '/',
    '',
    'skills',
    './skills/plan/../ship/',
    'a/../../skills',
    'x.mcpb',
  );
  const { value } = fc.letrec((tie) => ({
    value: fc.oneof(
      { maxDepth: 4 },
      fc.oneof(paths, fc.constantFrom(null, 0, false)),
      fc.array(tie('value'), { maxLength: 2 }),
      fc.dictionary(fc.constantFrom('hooks', 'command', 'args', 'env', 'url', '__proto__'), tie('value')),
    ),
  }));
  const keys = fc.constantFrom('skills', 'hooks', 'commands', 'mcpServers', 'lspServers', 'monitors', 'strict');
  const fields = fc.dictionary(keys, value);
  const property = fc.asyncProperty(fields, fields, async (entry, own) => {
    const files = {
      ...KIT,
      ...market([{ ...entry, name: 'kit', source: './' }]),
      '.claude-plugin/plugin.json': json(own),
    };
    const read = async (ids, visit) => {
      for (const id of ids) await visit({ id, size: files[id].length, content: [Buffer.from(files[id])] });
    };
    const listing = Object.keys(files).map((path) => ({ path, mode: '100644', id: path }));
    const opened = { source: 'acme/kit', tree: listedTree(listing, { read }) };
    await withPlugin({}, {}, opened, { name: 'kit' }, async ({ contents, plugin }) => {
      for (const folder of Object.values(plugin.skills)) assert.match(folder, /^skills\/(plan|ship)$/);
      for (const run of await findRuns(contents)) assert.equal(typeof run.runs, 'string');
    });
  });
  await fc.assert(property, { seed: 3, numRuns: 300 });
});

test('diff marks a plugin, says where its files come from, and lists all that it newly runs', async (t) => {
  const { world, project } = setUp(t, market([{ name: 'kit', source: { source: 'github', repo: 'vendor/kit' } }]));
  const vendor = world.upstream('vendor/kit', { ...KIT, '.mcp.json': json({ db: { command: 'npx', args: ['db'] } }) });
  const summary = async (...flags) => (await world.ok(project, ['diff', ...flags])).stdout.split('\n');
  await world.ok(project, 'add acme/skills --plugin kit --no-place');
  assert.deepEqual((await summary()).slice(0, 3), [
    'Added plugin: kit, from vendor/kit, listed by acme/skills',
    'Plugin kit runs the hook SessionStart: start.sh',
    'Plugin kit runs the MCP server db: npx db',
  ]);
  assert.ok((await summary('--markdown')).includes('- Plugin `kit` runs the `MCP server db: npx db`'));

  world.commit(project);
  world.commit(vendor, { 'hooks/hooks.json': json({ hooks: hooks('other.sh') }) });
  await world.ok(project, 'update --no-place');
  const runs = (await summary()).filter((line) => line.startsWith('Plugin'));
  assert.deepEqual(runs, ['Plugin kit runs the hook SessionStart: other.sh']);
});
