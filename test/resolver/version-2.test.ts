// What version 2 wrote, every later release must open. Mend the code when this fails, never test/fixtures/v2.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { parse } from 'yaml';
import { releasedCommand, runReleased } from '../helpers/released.ts';
import { below, npmRegistry, siteFiles, zipOf } from '../helpers/web.ts';
import { createWorld, ROOT, read, skills, skillText, write } from '../helpers/world.ts';
import { bothFiles, coldCache, LOCK, MANIFEST, setUp } from './pinned.ts';

const FILES = {
  [`project/${MANIFEST}`]: 'manifest.yaml',
  [`project/${LOCK}`]: 'lock.yaml',
  'project/.skillmount/patches/pdf.patch': 'pdf.patch',
  'user/.config/skillmount/config.yaml': 'settings.yaml',
};

/** The sources that the fixtures were pinned from. With these dates the commits get the ids that the lock names. */
async function publishSources(world) {
  Object.assign(world.env, { GIT_AUTHOR_DATE: '2020-01-01T00:00:00Z', GIT_COMMITTER_DATE: '2020-01-01T00:00:00Z' });
  const manifest = (name) => ({ '.claude-plugin/plugin.json': JSON.stringify({ name }) });
  world.upstream('acme/kit', { ...manifest('kit'), ...skills('lint') });
  const lib = world.upstream('acme/lib', skills('inner'));
  const upstream = world.upstream('acme/skills', {
    ...skills('pdf', 'docx'),
    ...below('skills/docx', manifest('docx')),
    '.claude-plugin/marketplace.json': JSON.stringify({
      plugins: [{ name: 'kit', source: { source: 'github', repo: 'acme/kit' } }],
    }),
    '.gitmodules': '[submodule "lib"]\npath = skills/lib\nurl = ../lib.git\n',
  });
  world.git(
    upstream,
    'update-index',
    '--add',
    '--cacheinfo',
    `160000,${world.git(lib, 'rev-parse', 'HEAD')},skills/lib`,
  );
  world.git(upstream, 'commit', '-qm', 'submodule');
  world.git(upstream, 'tag', 'v1.4.2');
  const server = await npmRegistry(world);
  await server.publish('@acme/tools', '1.2.0', skills('packaged'), { date: new Date(1e12) });
  Object.assign(server.files, siteFiles({ hosted: skillText('hosted') }), { '/x.skill': zipOf(skills('zipped')) });
  write(world.user, { '.npmrc': `registry=${server.url}\n` });
  return server.host;
}

test('a version 2 manifest, lock, patch and settings open whole, and give the pinned skills', async (t) => {
  const world = createWorld(t);
  const host = await publishSources(world);
  for (const [path, name] of Object.entries(FILES))
    write(world.dir, { [path]: read(ROOT, 'test/fixtures/v2', name).replaceAll('host.invalid', host) });
  const project = world.repo('project', {});
  const before = bothFiles(project);

  const { skills: placed } = await world.json(project, 'place');
  const digests = new Map(placed.map(({ name, digest }) => [name, digest]));
  const pinned = Object.entries(parse(before[1]).skills);
  assert.equal(pinned.length, 7);
  for (const [name, { digest }] of pinned) assert.equal(digests.get(name), digest, name);
  assert.equal(read(project, '.claude/skills/pdf/SKILL.md'), skillText('pdf', 'patched'));
  assert.equal(read(project, '.agents/skills/lint/SKILL.md'), skillText('lint'));
  await world.ok(project, 'verify');

  // Writing both files anew loses nothing.
  write(project, below('own', skills('own')));
  await world.ok(project, 'add ./own');
  await world.ok(project, 'remove own');
  assert.deepEqual(bothFiles(project), before);
});

test('0.1.0 asks for an upgrade while a file holds something new, and reads it again afterwards', async (t) => {
  const { world, project } = setUp(t);
  await world.ok(project, 'add acme/skills@pdf --no-place');
  const before = bothFiles(project);
  write(world.dir, { 'x.skill': zipOf(skills('zipped')) });
  await world.ok(project, 'add ../x.skill --no-place');
  world.commit(project);
  const { status, stderr } = await world.start(process.execPath, [releasedCommand('0.1.0'), 'place'], { cwd: project })
    .done;
  assert.equal(status, 1);
  assert.match(stderr, /version 2 is newer than this release reads\nhint: upgrade skillmount/);

  await world.ok(project, 'remove zipped --no-place');
  assert.deepEqual(bothFiles(project), before);
  world.commit(project);
  runReleased(world, '0.1.0', project, 'place');
  assert.equal(read(project, '.claude/skills/pdf/SKILL.md'), skillText('pdf'));
});

test('a new key that was added by hand under version 1 is accepted, and the next edit raises that file alone', async (t) => {
  const { world, project } = setUp(t);
  await world.ok(project, 'add acme/skills@pdf');
  world.commit(project, { [MANIFEST]: `${read(project, MANIFEST)}writable: pdf # It copies a template.\n` });
  await world.ok(project, 'place');
  await world.ok(project, 'add acme/skills@docx');
  assert.deepEqual(
    bothFiles(project).map((text) => parse(text).version),
    [2, 1],
  );
  assert.match(read(project, MANIFEST), /^writable: pdf # It copies a template\.$/m);
});

test("a pin of a later release's type is kept, and placed from the cache or a share", async (t) => {
  const { world, project } = setUp(t);
  await world.ok(project, 'add acme/skills@pdf');
  const future = (text) =>
    text.replace('version: 1', 'version: 2').replace('acme/skills', 'cid://abc\n    type: cid\n    gateway: near');
  const [manifest, lock] = bothFiles(project).map(future);
  world.commit(project, { [MANIFEST]: manifest, [LOCK]: lock });
  await world.ok(project, 'place');
  assert.equal(read(project, '.claude/skills/pdf/SKILL.md'), skillText('pdf'));
  const share = await world.serve();
  await world.ok(project, `fetch --from ${share.url}`, coldCache(world, { SKILLMOUNT_TOKEN: share.token }));
  await world.fails(
    project,
    'fetch',
    /cid:\/\/abc is a kind of source.*\nhint: upgrade skillmount, or/,
    coldCache(world),
  );

  await world.ok(project, 'add acme/skills@docx');
  for (const text of bothFiles(project)) assert.match(text, /cid:\/\/abc\n {4}type: cid\n {4}gateway: near\n/);
});
