import assert from 'node:assert/strict';
import { chmodSync, existsSync, readdirSync, renameSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { removeTree } from '../../support/files.ts';
import { inHome } from '../../support/paths.ts';
import { createWorld, read, skills, skillText, write } from '../helpers/world.ts';
import { edit, filesIn, hex, replace } from './damage.ts';

const FILES = {
  ...skills('pdf', 'docx'),
  'skills/pdf/scripts/run.sh': { executable: '#!/bin/sh\n' },
  'skills/pdf/notes.md': 'notes\n',
};

/** Two worktrees whose sets differ by a layer's skill, and share `pdf` and `docx`. */
async function twoSets(t) {
  const world = createWorld(t);
  const { upstream, project } = await world.project(FILES);
  const layer = write(world.path('layer'), { 'mine/SKILL.md': skillText('mine') });
  const other = world.worktree(project, 'other');
  const placed = await Promise.all([world.json(project, 'place'), world.json(other, `place --skills-from ${layer}`)]);
  const [first, second] = placed.map(({ set }) => hex(set));
  const digests = Object.fromEntries(placed[1].skills.map(({ name, digest }) => [name, hex(digest)]));
  return {
    world,
    project,
    other,
    layer,
    first,
    second,
    ...digests,
    at: (...parts) => join(world.store, ...parts),
    goOffline: () => renameSync(upstream, `${upstream}.away`),
    goOnline: () => renameSync(`${upstream}.away`, upstream),
    setAside: () => filesIn(join(world.home, 'store/set-aside')).map((file) => read(file)),
    async verify(flags = '', cwd = world.dir) {
      const { status, stdout, stderr } = await world.run(cwd, `--json verify ${flags}`.trim());
      assert.ok(stdout, stderr);
      const result = JSON.parse(stdout);
      assert.equal(status, result.ok ? 0 : 1);
      return { ...result, stderr, found: result.damage.map(({ kind, path }) => `${kind} ${path}`).sort() };
    },
  };
}

test('each changed, missing and extra file and wrong mode is named, and mended in every set', async (t) => {
  const { world, project, other, first, second, pdf, docx, at, verify, setAside } = await twoSets(t);
  assert.match((await world.ok(project, 'verify')).stdout, /^checked 3 skills and 2 sets: all intact\n$/);
  // The same length, so that only a hash can tell.
  edit(at('skills', pdf, 'notes.md'), 'NOTES\n');
  replace(at('sets', first, 'pdf/SKILL.md'), null);
  replace(at('sets', second, 'docx/planted.md'), 'planted');
  chmodSync(at('skills', docx, 'SKILL.md'), 0o644);
  chmodSync(at('sets', first, 'pdf/scripts'), 0o755);
  const everywhere = (kind, digest, name, path) =>
    [`skills/${digest}`, `sets/${first}/${name}`, `sets/${second}/${name}`].map((copy) => `${kind} ${copy}/${path}`);
  const expected = [
    ...everywhere('changed', pdf, 'pdf', 'notes.md'),
    ...everywhere('mode', docx, 'docx', 'SKILL.md'),
    `missing sets/${first}/pdf/SKILL.md`,
    `extra sets/${second}/docx/planted.md`,
    `mode sets/${first}/pdf/scripts`,
  ].sort();

  assert.deepEqual((await verify()).found, expected);
  const { stdout } = await world.run(project, 'verify');
  assert.match(stdout, new RegExp(`^wrong mode +sets/${first}/pdf/scripts$`, 'm'));
  assert.match(stdout, /^hint: run: skillmount verify --repair$/m);

  const repair = await verify('--repair');
  assert.deepEqual([repair.ok, repair.found, repair.damage.every(({ repaired }) => repaired)], [true, expected, true]);
  assert.equal(repair.stderr.match(/notes\.md did not match/g).length, 1);
  assert.deepEqual((await verify()).found, []);
  const copies = [project, other].map((worktree) => join(worktree, '.claude/skills/pdf/notes.md'));
  assert.deepEqual(
    copies.map((file) => [read(file), statSync(file).nlink]),
    [
      ['notes\n', 3],
      ['notes\n', 3],
    ],
  );
  assert.deepEqual(new Set(setAside()), new Set(['NOTES\n', 'planted']));
});

test('what another copy still has is mended with no source', async (t) => {
  const { first, second, pdf, docx, at, verify, goOffline, other } = await twoSets(t);
  goOffline();
  replace(at('skills', pdf), null);
  replace(at('index', pdf), null);
  replace(at('sets', first), null);
  replace(at('sets', second, 'docx/SKILL.md'), 'a new file under the old name');
  edit(at('index', second), '');
  chmodSync(at('index', docx), 0o666);
  replace(at('skills/stray'), 'stray');
  replace(at('index', '0'.repeat(64)), 'not its digest');

  const { ok, found } = await verify('--repair');
  const expected = [
    ...[`missing skills/${pdf}`, `missing index/${pdf}`, `missing sets/${first}`, `mode index/${docx}`],
    ...[`changed sets/${second}/docx/SKILL.md`, `changed index/${second}`],
    ...['extra skills/stray', `extra index/${'0'.repeat(64)}`],
  ];
  assert.deepEqual([ok, found], [true, expected.sort()]);
  assert.deepEqual((await verify()).found, []);
  assert.equal(read(other, '.claude/skills/docx/SKILL.md'), skillText('docx'));
});

test('a link in the cache is replaced, and what it leads to is left alone', async (t) => {
  const { world, first, second, pdf, docx, at, verify } = await twoSets(t);
  const outside = write(world.path('outside'), { 'pdf/notes.md': 'mine', 'run.sh': 'mine' });
  replace(at('sets', first), { link: outside });
  replace(at('sets', second, 'pdf/scripts'), { link: outside });
  replace(at('skills', pdf, 'notes.md'), { link: join(outside, 'run.sh') });
  replace(at('skills', docx), { link: world.path('nowhere') });
  replace(at('index', docx), { link: outside });
  const state = () => [outside, ...filesIn(outside)].map((path) => [path, statSync(path).ctimeMs]);
  const before = state();

  assert.equal((await verify('--repair')).ok, true);
  assert.deepEqual((await verify()).found, []);
  assert.deepEqual(state(), before);
});

test('what cannot be fetched again is set aside, and comes back with its source', async (t) => {
  const { world, project, other, first, second, pdf, at, verify, setAside, goOffline, goOnline } = await twoSets(t);
  await world.ok(other, 'unplace');
  edit(at('skills', pdf, 'notes.md'), 'my only copy');
  goOffline();

  const { ok, lost, damage, stderr } = await verify('--repair');
  assert.deepEqual([ok, lost, damage.some(({ repaired }) => repaired)], [false, [`sha256:${pdf}`], false]);
  assert.equal(stderr.match(/acme\/skills[^\n]*does not appear/g).length, 1, 'a source that fails is asked once');
  assert.ok(setAside().includes('my only copy'));
  assert.deepEqual(readdirSync(join(project, '.claude/skills')), ['docx']);
  assert.deepEqual([existsSync(at('skills', pdf)), existsSync(at('sets', second))], [false, false]);
  assert.ok((await verify()).found.includes(`missing sets/${first}/pdf`));

  goOnline();
  assert.equal((await verify('--repair')).ok, true);
  assert.equal(read(project, '.claude/skills/pdf/notes.md'), 'notes\n');
});

test("a layer's skill is mended from its layer, unless that has changed", async (t) => {
  const { other, layer, mine, at, verify } = await twoSets(t);
  edit(at('skills', mine, 'SKILL.md'), '');
  assert.equal((await verify('--repair')).ok, true);
  assert.equal(read(other, '.claude/skills/mine/SKILL.md'), skillText('mine'));

  edit(at('skills', mine, 'SKILL.md'), '');
  write(layer, { 'mine/SKILL.md': skillText('mine', 'v2') });
  assert.deepEqual((await verify('--repair')).lost, [`sha256:${mine}`]);
});

test('a cache that is gone altogether is rebuilt from the placement records', async (t) => {
  const { world, other, first, verify } = await twoSets(t);
  for (const folder of ['store/v1', 'origins']) removeTree(join(world.home, folder));
  assert.ok((await verify()).found.includes(`missing sets/${first}`));
  assert.equal((await verify('--repair')).ok, true);
  assert.deepEqual(readdirSync(join(other, '.claude/skills')), ['docx', 'mine', 'pdf']);
});

test('a set of which nothing says what it held is set aside whole', async (t) => {
  const { world, other, second, at, verify, setAside } = await twoSets(t);
  await world.ok(other, 'unplace');
  replace(at('index', second), null);
  replace(at('sets', second, 'mine/SKILL.md'), 'edited');
  assert.deepEqual((await verify('--repair')).found, [`changed sets/${second}`, `missing index/${second}`]);
  assert.deepEqual([existsSync(at('sets', second)), setAside().includes('edited')], [false, true]);
});

test('place mends an edited file in every set that shares it', async (t) => {
  const { world, project, other, verify, setAside } = await twoSets(t);
  edit(join(project, '.claude/skills/pdf/SKILL.md'), 'edited by an agent');
  assert.equal(read(other, '.claude/skills/pdf/SKILL.md'), 'edited by an agent');
  assert.match((await world.ok(project, 'place')).stderr, /SKILL\.md did not match its digest/);
  assert.equal(read(other, '.claude/skills/pdf/SKILL.md'), skillText('pdf'));
  assert.deepEqual((await verify()).found, []);
  assert.deepEqual(new Set(setAside()), new Set(['edited by an agent']));
});

test('place never puts a damaged skill into a new set', async (t) => {
  const { world, project, layer, pdf, at, verify, goOffline, goOnline } = await twoSets(t);
  edit(at('skills', pdf, 'notes.md'), 'edited');
  write(layer, { 'mine/SKILL.md': skillText('mine', 'v2') });
  const fresh = world.worktree(project, 'fresh');
  goOffline();
  await world.fails(fresh, `place --skills-from ${layer}`, /acme\/skills/);
  assert.equal(existsSync(join(fresh, '.claude')), false);
  goOnline();
  await world.ok(fresh, `place --skills-from ${layer}`);
  assert.equal(read(fresh, '.claude/skills/pdf/notes.md'), 'notes\n');
  assert.deepEqual((await verify()).found, []);
});

test('place rebuilds a set that has become a file or a dangling link', async (t) => {
  const { world, project, first, at } = await twoSets(t);
  for (const value of ['a file', { link: 'nowhere' }]) {
    replace(at('sets', first), value);
    await world.ok(project, 'place');
    assert.equal(read(project, '.claude/skills/pdf/notes.md'), 'notes\n');
  }
});

test('in a project, manifest and lock must agree, which needs no cache and no source', async (t) => {
  const { world, project, verify, goOffline } = await twoSets(t);
  goOffline();
  removeTree(world.home);
  assert.equal((await verify('', project)).ok, true);
  write(project, { '.skillmount.yaml': read(project, '.skillmount.yaml').replace('docx', 'xlsx') });
  const { ok, disagreements } = await verify('--repair', project);
  assert.deepEqual([ok, disagreements.map(({ name }) => name)], [false, ['xlsx', 'docx']]);
  assert.match((await world.run(project, 'verify')).stdout, /docx is in the lock but not .*skillmount update docx/);
});

test("a repair reaches a container's view, which shares the edited file", async (t) => {
  const { world, project, verify, setAside } = await twoSets(t);
  await world.ok(project, 'container-args');
  const inView = filesIn(inHome(world.home, 'views')).find((file) => file.endsWith('notes.md'));
  edit(join(project, '.claude/skills/pdf/notes.md'), 'edited\n');
  assert.equal(read(inView), 'edited\n');
  assert.ok((await verify('--repair', project)).ok);
  assert.equal(read(inView), 'notes\n');
  assert.deepEqual(setAside(), Array(4).fill('edited\n'));
});
