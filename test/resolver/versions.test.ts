import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { hash } from 'node:crypto';
import { createServer } from 'node:http';
import { test } from 'node:test';
import { listen } from '../helpers/git-servers.ts';
import { createWorld, read, skills, skillText, write } from '../helpers/world.ts';
import { coldCache, entries, MANIFEST, pins } from './pinned.ts';

const DAY = 86_400_000;
const NOW = Math.floor(Date.now() / 1000) * 1000;
const inDays = (days) => new Date(NOW + days * DAY).toISOString();

function setUp(t) {
  const world = createWorld(t);
  world.env.GIT_COMMITTER_DATE = inDays(-100);
  const upstream = world.upstream('acme/skills', skills('pdf', 'docx'));
  const project = world.repo('project');
  /** Commits a change to both skills, so many days ago, and tags it. */
  const release = (daysAgo, ...tags) => {
    world.env.GIT_COMMITTER_DATE = inDays(-daysAgo);
    const files = ['pdf', 'docx'].map((name) => [`skills/${name}/SKILL.md`, skillText(name, `${daysAgo} ${tags}`)]);
    const commit = world.commit(upstream, Object.fromEntries(files));
    for (const tag of tags) world.git(upstream, 'tag', '-f', '-a', '-m', tag, tag);
    return commit;
  };
  const manifest = (top, entry = '') =>
    write(project, { [MANIFEST]: `version: 2\n${top}\nskills:\n  - {source: acme/skills, select: [pdf], ${entry}}\n` });
  const update = (flags = '') => world.json(project, `update --no-place${flags}`);
  return { world, upstream, project, release, manifest, update };
}

test('a range takes the highest tag within it, skips prereleases, and never moves a pin backwards', async (t) => {
  const { world, upstream, project, release, manifest, update } = setUp(t);
  release(9, 'v1.4.0');
  manifest('', 'ref: ^1.4');
  await update();
  const best = release(8, 'v1.10.0');
  release(7, 'v1.9.0', 'v1.11.0-rc.1', 'v2.0.0', '1.12.0', 'other-v1.13.0');
  assert.match((await world.ok(project, 'update --no-place')).stdout, /^pdf: v1.4.0 -> v1.10.0$/m);
  assert.deepEqual([pins(project).pdf.commit, pins(project).pdf.ref, entries(project)[0].ref], [best, '^1.4', '^1.4']);
  world.git(upstream, 'tag', '-d', 'v1.10.0');
  assert.deepEqual((await update()).changes, []);
  await world.ok(project, 'fetch --preview', coldCache(world));
  manifest('', 'ref: ^3');
  await world.fails(project, 'update', /no tag within \^3 for pdf\nhint: its latest tags are .*v2.0.0/);
});

test('skills with tags of their own each follow theirs, and bare versions count where there are no others', async (t) => {
  const { project, release, update } = setUp(t);
  release(9, 'pdf--v1.1.0', 'docx-v1.2.0');
  release(8, 'pdf--v1.3.0', '2.0.1');
  const tagsFor = async (ref) => {
    write(project, {
      [MANIFEST]: `version: 2\nskills:\n  - {source: acme/skills, ref: ${ref}, select: [pdf, docx]}\n`,
    });
    await update();
    return [pins(project).pdf.tag, pins(project).docx.tag];
  };
  assert.deepEqual(await tagsFor('^1'), ['pdf--v1.3.0', 'docx-v1.2.0']);
  assert.deepEqual(await tagsFor('^2'), ['2.0.1', '2.0.1']);
});

test('minimum_age takes the newest commit that is old enough, and says what waits until when', async (t) => {
  const { world, project, release, manifest, update } = setUp(t);
  const [old, tip] = [release(5), release(2) && release(1)];
  manifest('minimum_age: 3d');
  const { held } = await update();
  assert.deepEqual(held, [{ names: ['pdf'], source: 'acme/skills', version: tip, until: inDays(2) }]);
  assert.deepEqual([pins(project).pdf.commit, entries(project)[0].ref], [old, 'main']);
  assert.equal(
    (await world.ok(project, 'update --dry-run')).stdout,
    `No pin moves.\npdf: minimum_age holds back acme/skills ${tip.slice(0, 12)} until ${inDays(2).replace('.000', '')}\n`,
  );

  await update(' --minimum-age 0');
  assert.deepEqual([(await update()).held, pins(project).pdf.commit], [[], tip]);
  release(0);
  const again = await update(' pdf');
  assert.deepEqual([again.held.length, pins(project).pdf.commit], [1, tip]);
});

test('minimum_age holds back a young tag, and a tag that was moved', async (t) => {
  const { project, release, manifest, update } = setUp(t);
  release(20, 'v1.0.0');
  const commit = release(10, 'v1.1.0');
  release(1, 'v1.2.0');
  manifest('minimum_age: 1w', 'ref: ^1');
  assert.deepEqual([(await update()).held[0].version, pins(project).pdf.tag], ['v1.2.0', 'v1.1.0']);
  manifest('minimum_age: 1w', 'ref: v1.1.0');
  await update();
  release(0, 'v1.1.0');
  assert.deepEqual([(await update()).held.length, pins(project).pdf.commit], [1, commit]);
});

test('add follows a range and minimum_age, and refuses where nothing is old enough', async (t) => {
  const { world, project, release } = setUp(t);
  const old = release(10, 'v1.0.0');
  const young = release(1, 'v1.1.0');
  write(project, { [MANIFEST]: 'version: 2\nminimum_age: 3d\n' });
  assert.match((await world.ok(project, 'add acme/skills@pdf --no-place')).stderr, /holds back acme\/skills \w+ until/);
  await world.fails(project, 'add acme/skills@docx --ref ^1.1', /holds back v1.1.0 until .*\nhint: .*--minimum-age 0/);
  await world.ok(project, 'add acme/skills@docx --ref ^1.1 --minimum-age 0 --no-place');
  const { pdf, docx } = pins(project);
  assert.deepEqual([pdf.commit, pdf.ref, docx.commit, docx.tag], [old, 'main', young, 'v1.1.0']);
  assert.match(read(project, MANIFEST), /minimum_age: 3d/);
});

test('update moves an npm package by the registry’s dates, and holds back an archive, which has none', async (t) => {
  const { world, project, update } = setUp(t);
  const pack = (name, body) => {
    const folder = write(world.path('pack'), { 'package/SKILL.md': skillText(name, body) });
    return execFileSync('tar', ['-cz', '-C', folder, 'package']);
  };
  const files = { '/notes.tgz': pack('notes', 'one') };
  const url = `http://${await listen(
    world,
    createServer((request, response) => response.end(files[request.url])),
  )}`;
  const listing = { versions: {}, time: {} };
  const publish = (version, daysAgo) => {
    files[`/${version}.tgz`] = pack('pdf', version);
    const integrity = `sha512-${hash('sha512', files[`/${version}.tgz`], 'base64')}`;
    listing.versions[version] = { dist: { tarball: `${url}/${version}.tgz`, integrity } };
    listing.time[version] = inDays(-daysAgo);
    files['/pdf'] = JSON.stringify({ ...listing, 'dist-tags': { latest: version } });
  };
  write(world.user, { '.npmrc': `registry=${url}/\n` });
  publish('1.0.0', 30);
  for (const source of ['npm:pdf@^1', `${url}/notes.tgz`]) await world.ok(project, `add ${source} --no-place`);
  write(project, { [MANIFEST]: `${read(project, MANIFEST)}minimum_age: 3d\n` });
  assert.deepEqual(await update(), { dryRun: false, changes: [], gone: [], available: [], held: [], conflicts: [] });

  publish('1.1.0', 5);
  publish('1.2.0', 1);
  files['/notes.tgz'] = pack('notes', 'two');
  const { changes, held } = await update();
  assert.deepEqual(
    changes.map(({ name, to }) => `${name} ${to.tag}`),
    ['pdf 1.1.0'],
  );
  assert.deepEqual(
    held.map(({ names, until }) => `${names} ${until}`),
    [`pdf ${inDays(2)}`, 'notes null'],
  );
  assert.equal((await update(' --minimum-age 0')).changes.length, 2);
});

test('a backdated commit does not bring a young parent past minimum_age, and a date in the future holds back no other', async (t) => {
  const { project, release, manifest, update } = setUp(t);
  release(-400);
  const old = release(9);
  release(1);
  release(50);
  manifest('minimum_age: 3d');
  const { held } = await update();
  assert.deepEqual([pins(project).pdf.commit, held[0].until], [old, inDays(2)]);
});
