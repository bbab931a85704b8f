import assert from 'node:assert/strict';
import { appendFileSync, cpSync, existsSync, readdirSync, realpathSync, renameSync, rmSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { createWorld, read, skills, skillText, write } from '../helpers/world.ts';

const DOCX = '.claude/skills/docx';
const savedIn = (project) => readdirSync(join(project, '.git')).filter((name) => /^skillmount-(saved|writ)/.test(name));

async function writableProject(t) {
  const world = createWorld(t);
  const { project, upstream } = await world.project({
    ...skills('pdf', 'docx'),
    'skills/docx/scripts/run.sh': { executable: 'true\n' },
  });
  const plain = read(project, '.skillmount.yaml');
  world.commit(project, { '.skillmount.yaml': `${plain.replace('version: 1', 'version: 2')}writable: [docx]\n` });
  await world.ok(project, 'place');
  return { world, project, upstream, plain };
}

test('a writable skill is a hidden copy with ordinary modes, for this worktree alone, beside its siblings', async (t) => {
  const { world, project } = await writableProject(t);
  const other = world.worktree(project, 'other');
  await world.ok(other, 'place');

  write(join(project, DOCX), { 'node_modules/x/index.js': '' });
  await world.ok(project, 'place');

  const modes = ['', 'SKILL.md', 'scripts/run.sh'].map((path) => statSync(join(project, DOCX, path)).mode & 0o700);
  assert.deepEqual(modes, [0o700, 0o600, 0o700]);
  assert.equal(statSync(join(project, '.claude/skills/pdf/SKILL.md')).mode & 0o222, 0);
  assert.deepEqual(
    [project, other].map((root) => existsSync(join(root, DOCX, 'node_modules'))),
    [true, false],
  );
  assert.equal(read(realpathSync(join(project, DOCX)), '../pdf/SKILL.md'), skillText('pdf'));
  assert.equal(world.changes(project), '');
  await world.ok(project, 'status');
});

test('status reports a changed pinned file, place keeps it, and the hint restores the pin', async (t) => {
  const { world, project } = await writableProject(t);
  appendFileSync(join(project, DOCX, 'SKILL.md'), 'mine');
  await world.ok(project, 'place');

  const { status, stdout } = await world.run(project, 'status --json');

  const [{ message, hint }] = JSON.parse(stdout).problems;
  assert.deepEqual([status, message], [1, 'the writable docx differs from its pin: SKILL.md has changed']);
  await world.start('sh', ['-c', /run: (.*) &&/.exec(hint)[1]]).done;
  await world.ok(project, 'place');
  assert.equal(read(project, DOCX, 'SKILL.md'), skillText('docx'));
});

const ENDINGS = {
  async 'a new pin'({ world, project, upstream }) {
    world.commit(upstream, { 'skills/docx/SKILL.md': skillText('docx', 'v2') });
    const other = world.worktree(project, 'other');
    await world.ok(other, 'update');
    world.git(project, 'merge', '-q', world.commit(other));
    const result = await world.ok(project, 'place');
    assert.equal(read(project, DOCX, 'SKILL.md'), skillText('docx', 'v2'));
    return result;
  },
  'removing the pin': ({ world, project }) => world.ok(project, 'remove docx'),
  async 'dropping the key'({ world, project, plain }) {
    world.commit(project, { '.skillmount.yaml': plain });
    const result = await world.ok(project, 'place');
    assert.equal(statSync(join(project, DOCX, 'SKILL.md')).mode & 0o222, 0);
    return result;
  },
  unplace: ({ world, project }) => world.ok(project, 'unplace'),
};

for (const [what, end] of Object.entries(ENDINGS)) {
  test(`${what} saves a changed copy, and says where`, async (t) => {
    const placed = await writableProject(t);
    write(join(placed.project, DOCX), { 'notes.md': 'mine' });

    const { stderr } = await end(placed);

    assert.equal(read(/saved as (.*)/.exec(stderr)[1], 'notes.md'), 'mine');
  });
}

test('unplace leaves nothing of a copy that was only run, but saves what was written beside it', async (t) => {
  const { world, project } = await writableProject(t);
  write(join(project, DOCX), { 'scripts/__pycache__/run.pyc': '' });
  assert.equal((await world.ok(project, 'unplace')).stderr, '');
  assert.deepEqual(savedIn(project), []);

  await world.ok(project, 'place');
  write(realpathSync(join(project, DOCX)), { '../docx-workspace/notes.md': 'mine' });
  await world.ok(project, 'place');
  assert.equal(read(/saved as (.*)/.exec((await world.ok(project, 'unplace')).stderr)[1], 'notes.md'), 'mine');
});

test("a link in place of the copies' folder is never written through", async (t) => {
  const { world, project } = await writableProject(t);
  const outside = write(world.path('outside'), { 'docx/mine': '' });
  write(project, { '.git/skillmount-writable': { link: outside } });

  await world.fails(project, 'place', /skillmount-writable is a link/);
  await world.ok(project, 'unplace');

  assert.deepEqual(readdirSync(outside, { recursive: true }), ['docx', 'docx/mine']);
});

test("with Gemini CLI a main checkout's copy lies outside it, and a later clone at that path starts afresh", async (t) => {
  const { world, project } = await writableProject(t);
  const place = () => world.ok(project, 'place --agent gemini-cli');
  await place();
  const copy = realpathSync(join(project, '.agents/skills/docx'));
  assert.ok(copy.startsWith(world.home));
  write(copy, { 'notes.md': 'mine' });
  await place();
  assert.equal(read(copy, 'notes.md'), 'mine');

  renameSync(project, world.path('old'));
  world.git(world.dir, 'clone', '-q', 'old', project);
  const { stderr } = await place();

  assert.equal(read(/saved as (.*)/.exec(stderr)[1], 'notes.md'), 'mine');
  assert.ok(!existsSync(join(copy, 'notes.md')));
});

test('status fails when the base changes only the list of writable skills', async (t) => {
  const { world, project, plain } = await writableProject(t);
  world.commit(project, { '.skillmount.yaml': plain });

  const { status, stdout } = await world.run(project, 'status');

  assert.equal(status, 1);
  assert.match(stdout, /differs from the base main in the writable skills/);
  await world.ok(project, 'place');
  await world.ok(project, 'status');
});

for (const next of ['main checkout', 'new worktree of its name']) {
  test(`an edit outlasts git worktree remove, and is saved when the ${next} is placed`, async (t) => {
    const { world, project } = await writableProject(t);
    const job = world.worktree(project, 'job');
    await world.ok(job, 'place');
    appendFileSync(join(job, DOCX, 'SKILL.md'), 'mine');
    assert.equal((await world.ok(project, 'place')).stderr, '');
    world.git(project, 'worktree', 'remove', job);

    const here = next === 'main checkout' ? project : world.worktree(project, 'job');
    const { stderr } = await world.ok(here, 'place');

    const [, saved] = /removed worktree job's writable docx .* saved as (.*)/.exec(stderr) ?? assert.fail(stderr);
    assert.equal(read(saved, 'SKILL.md'), `${skillText('docx')}mine`);
    assert.equal(read(here, DOCX, 'SKILL.md'), skillText('docx'));
  });
}

test('nothing stays of a removed worktree whose copy only had packages installed', async (t) => {
  const { world, project } = await writableProject(t);
  const job = world.worktree(project, 'job');
  await world.ok(job, 'place');
  write(join(job, DOCX), { 'node_modules/x/index.js': '', 'node_modules/.bin/x': { link: '../x/index.js' } });
  world.git(project, 'worktree', 'remove', job);

  assert.equal((await world.ok(project, 'unplace')).stderr, '');

  assert.deepEqual(savedIn(project), []);
});

test('a copy in the home follows a checkout that moves but not one that is copied, and doctor names a stray one', async (t) => {
  const { world, project } = await writableProject(t);
  const [moved, twin, notes] = [world.path('moved'), world.path('twin'), '.agents/skills/docx/notes.md'];
  await world.ok(project, 'place --agent gemini-cli');
  write(project, { [notes]: 'mine' });

  renameSync(project, moved);
  await world.ok(moved, 'place');
  cpSync(moved, twin, { recursive: true, verbatimSymlinks: true });
  await world.ok(twin, 'place');

  assert.deepEqual([read(moved, notes), existsSync(join(twin, notes))], ['mine', false]);
  assert.doesNotMatch((await world.ok(twin, 'doctor')).stdout, /warning/);
  rmSync(moved, { recursive: true });
  const [, stray] = /warning +(\S+) holds the writable skills/.exec((await world.ok(twin, 'doctor')).stdout);
  assert.equal(read(stray, 'skillmount-writable/docx/notes.md'), 'mine');
});

test("gc removes a removed worktree's unedited copy, and names and keeps an edited one", async (t) => {
  const { world, project } = await writableProject(t);
  const jobs = ['clean', 'edited', 'alive'].map((name) => world.worktree(project, name));
  for (const job of jobs) await world.ok(job, 'place');
  const [clean, edited, alive] = jobs.map((job) => realpathSync(join(job, DOCX)));
  appendFileSync(join(edited, 'SKILL.md'), 'mine');
  for (const job of jobs.slice(0, 2)) world.git(project, 'worktree', 'remove', job);

  assert.deepEqual((await world.json(world.dir, 'gc --dry-run')).copies, [clean]);
  assert.ok(existsSync(clean));
  const { stdout, stderr } = await world.ok(world.dir, 'gc');

  assert.ok(stdout.includes(`removed the unedited copy ${clean}`) && stderr.includes(`${edited} has changes`));
  assert.deepEqual(savedIn(project), [
    'skillmount-writable',
    'skillmount-writable-alive',
    'skillmount-writable-edited',
  ]);
  assert.deepEqual(
    [read(edited, 'SKILL.md'), read(alive, 'SKILL.md')],
    [`${skillText('docx')}mine`, skillText('docx')],
  );
  assert.ok((await world.ok(world.dir, 'gc')).stderr.includes(edited));
});

test("gc removes a deleted checkout's unedited copy from the home, and keeps those of a moved or an edited one", async (t) => {
  const { world, project } = await writableProject(t);
  const checkouts = ['clean', 'edited', 'moved'].map((name) => world.path(name));
  for (const checkout of checkouts) {
    world.git(world.dir, 'clone', '-q', project, checkout);
    await world.ok(checkout, 'place --agent gemini-cli');
  }
  const [clean, edited, moved] = checkouts.map((checkout) => realpathSync(join(checkout, '.agents/skills/docx')));
  write(edited, { 'notes.md': 'mine' });
  for (const checkout of checkouts.slice(0, 2)) rmSync(checkout, { recursive: true });
  renameSync(checkouts[2], world.path('elsewhere'));

  const { stderr } = await world.ok(world.dir, 'gc');

  assert.deepEqual([join(clean, '../..'), moved].map(existsSync), [false, true]);
  assert.ok(stderr.includes(`${edited} has changes`));
  assert.equal(read(edited, 'notes.md'), 'mine');
});
