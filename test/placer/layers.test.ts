import assert from 'node:assert/strict';
import { readdirSync, readlinkSync, renameSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { createWorld, eventually, read, skills, skillText, write } from '../helpers/world.ts';

const layer = (folder, body, ...names) =>
  write(folder, Object.fromEntries(names.map((name) => [`${name}/SKILL.md`, skillText(name, body)])));
const placedIn = (worktree, name) => read(worktree, '.claude/skills', name, 'SKILL.md');

test("operator folders, then the workspace's, then --skills-from: the later name wins", async (t) => {
  const world = createWorld(t);
  const { project } = await world.project();
  const job = world.worktree(project, 'job');
  const operator = layer(join(world.user, 'skills'), 'operator', 'a', 'b', 'c');
  const team = layer(world.path('team'), 'team', 'b', 'c');
  layer(world.path('flag'), 'flag', 'c');
  layer(world.path('elsewhere'), 'elsewhere', 'd');
  write(world.user, {
    '.config/skillmount/config.yaml': `skills_from: ~/skills\nworkspaces:\n  ${project}: {skills_from: [${team}]}\n  /another: {skills_from: [${world.path('elsewhere')}]}\n`,
  });

  await world.ok(job, 'place --skills-from ../flag');

  assert.deepEqual(readdirSync(join(job, '.claude/skills')), ['a', 'b', 'c', 'docx', 'pdf']);
  assert.deepEqual(
    ['a', 'b', 'c'].map((name) => placedIn(job, name)),
    [skillText('a', 'operator'), skillText('b', 'team'), skillText('c', 'flag')],
  );
  assert.ok(
    (await world.ok(job, 'status')).stdout.includes(`layer ${world.path('flag')}, shadows ${operator}/c, ${team}/c`),
  );
  await world.ok(job, 'place --reset');
  assert.equal(placedIn(job, 'c'), skillText('c', 'team'));
});

test('a layer needs no manifest, and is a read-only snapshot of its immediate children', async (t) => {
  const world = createWorld(t);
  const project = world.repo('project');
  write(world.dir, {
    'far/SKILL.md': skillText('linked'),
    'far/leak': { link: '../nothing.txt' },
  });
  const mine = write(world.path('mine'), {
    'a/SKILL.md': skillText('a'),
    'a/run.sh': { executable: '#!/bin/sh\n' },
    'a/shared.md': { link: '../common/shared.md' },
    ...Object.fromEntries(
      ['.git/HEAD', 'node_modules/x/index.js', '__pycache__/x.pyc', '.DS_Store'].map((path) => [`a/${path}`, 'litter']),
    ),
    'common/shared.md': 'shared',
    'group/deeper/SKILL.md': skillText('deeper'),
    'README.md': '',
    linked: { link: '../far' },
    dangling: { link: '../gone' },
  });

  const { stderr } = await world.ok(project, ['place', '--skills-from', mine]);

  const placed = join(project, '.claude/skills');
  assert.deepEqual(readdirSync(`${placed}/`, { recursive: true }).sort(), [
    'a',
    'a/SKILL.md',
    'a/run.sh',
    'a/shared.md',
    'linked',
    'linked/SKILL.md',
  ]);
  assert.match(stderr, /linked: left out leak/);
  assert.deepEqual(
    ['SKILL.md', 'run.sh'].map((file) => statSync(join(placed, 'a', file)).mode & 0o777),
    [0o444, 0o555],
  );
  assert.equal(world.changes(project), '');

  layer(mine, 'edited', 'a');
  assert.equal(placedIn(project, 'a'), skillText('a'));
  await world.ok(project, 'place');
  assert.equal(placedIn(project, 'a'), skillText('a', 'edited'));
});

test('--skills-from a folder that is missing, or inside the worktree or the cache, is refused, and the old link stays', async (t) => {
  const world = createWorld(t);
  const { project } = await world.project();
  world.commit(project, { '.claude/skills/own/SKILL.md': skillText('own') });
  const { links, set } = await world.json(project, 'place');
  layer(join(project, 'local'), 'v1', 'a');
  write(world.dir, {
    alias: { link: 'project/local' },
  });

  for (const [folder, message] of [
    ['~/nothing', /user\/nothing is not a folder/],
    ['local', /inside the worktree/],
    ['../alias', /inside the worktree/],
    [join(world.home, 'mnt/sets', set.slice(7)), /inside skillmount's cache/],
  ]) {
    await world.fails(project, ['place', '--skills-from', folder], message);
  }

  assert.equal(readlinkSync(join(project, links[0].path)), links[0].target);
  await world.ok(project, 'place');
});

test('a personal skill that cannot be taken is named, and a new worktree gets the pins and the rest', async (t) => {
  const world = createWorld(t);
  const { project } = await world.project();
  const mine = layer(join(world.user, 'skills'), 'mine', 'good', 'own', 'pdf');
  world.commit(project, { '.claude/skills/own/SKILL.md': skillText('own') });
  layer(join(project, 'local'), 'v1', 'sly');
  write(mine, { 'half/SKILL.md': '---\nname: half\n', sly: { link: join(project, 'local/sly') } });
  write(world.user, { '.config/skillmount/config.yaml': 'skills_from: [~/skills, ~/gone]\n' });

  for (const command of ['place', 'status']) {
    const { status, stdout } = await world.run(project, command);
    assert.equal(status, 1);
    for (const said of [
      /half\/SKILL\.md has frontmatter that is never closed/,
      /skills\/pdf has the name of the locked skill/,
      /sly is inside the worktree/,
      /skills\/own is not placed: .* exists/,
      /gone is not a folder/,
    ])
      assert.match(stdout, said);
  }

  assert.deepEqual(readdirSync(join(project, '.claude/skills')), ['docx', 'good', 'own', 'pdf']);
  assert.equal(placedIn(project, 'pdf'), skillText('pdf'));
});

test('a personal skill that breaks keeps its last good snapshot, and holds no pin back', async (t) => {
  const world = createWorld(t);
  const { project } = await world.project();
  const mine = layer(world.path('mine'), 'v1', 'a');
  await world.ok(project, ['place', '--skills-from', mine]);
  await world.ok(project, 'remove docx --no-place');
  world.commit(project);
  write(mine, { 'a/SKILL.md': '---\nname: a\ndescr' });

  assert.equal((await world.run(project, 'place')).status, 1);

  assert.deepEqual(readdirSync(join(project, '.claude/skills')), ['a', 'pdf']);
  assert.equal(placedIn(project, 'a'), skillText('a', 'v1'));
});

test("a repository's own files cannot declare a layer", async (t) => {
  const world = createWorld(t);
  const project = world.repo('project', {
    '.skillmount.yaml': `version: 1\nskills_from: [${layer(world.path('mine'), 'v1', 'a')}]\n`,
  });
  await world.fails(project, 'place', /unknown key skills_from/);
});

test('place --watch follows edits to a layer and moves of the base, and rides out a half-saved skill', async (t) => {
  const world = createWorld(t);
  const { project } = await world.project();
  const job = world.worktree(project, 'job');
  const mine = layer(world.path('mine'), 'v1', 'a');
  const watcher = world.launch(job, ['place', '--watch', '--json', '--skills-from', mine]);
  const names = () => readdirSync(join(job, '.claude/skills')).join();
  await eventually(() => watcher.stdout.includes('\n'));

  layer(mine, 'v2', 'a', 'b');
  await eventually(() => names() === 'a,b,docx,pdf' && placedIn(job, 'a') === skillText('a', 'v2'));

  write(mine, { 'a/SKILL.md': '---\nname: a\ndescr' });
  await eventually(() => watcher.stderr.includes('never closed'));
  write(mine, { 'a/SKILL.md': null });
  await eventually(() => watcher.stderr.includes('has lost its SKILL.md'));
  assert.equal(placedIn(job, 'a'), skillText('a', 'v2'));

  layer(mine, 'v3', 'a');
  write(mine, { b: null });
  await eventually(() => names() === 'a,docx,pdf' && placedIn(job, 'a') === skillText('a', 'v3'));

  await world.ok(project, 'remove docx');
  const commit = world.commit(project);
  await eventually(() => watcher.stdout.includes(commit));
  assert.equal(names(), 'a,pdf');
  assert.equal(world.changes(job), '');
  assert.equal((await watcher.stop('SIGINT')).status, 0);
});

test('place --watch catches up once a source that failed is back', async (t) => {
  const world = createWorld(t);
  const { project } = await world.project();
  const job = world.worktree(project, 'job');
  const upstream = world.upstream('acme/more', skills('xlsx'));
  await world.ok(project, 'add acme/more --all', { env: { SKILLMOUNT_HOME: world.path('teammate') } });
  const watcher = world.launch(job, 'place --watch');
  await eventually(() => watcher.stdout.includes('\n'));

  renameSync(upstream, world.path('away'));
  world.commit(project);
  await eventually(() => watcher.stderr.includes('acme/more'));
  renameSync(world.path('away'), upstream);

  await eventually(() => readdirSync(join(job, '.claude/skills')).includes('xlsx'));
});

test('place --watch ends rather than undo an unplace', async (t) => {
  const world = createWorld(t);
  const { project } = await world.project();
  const mine = layer(world.path('mine'), 'v1', 'a');
  const watcher = world.launch(project, ['place', '--watch', '--skills-from', mine]);
  await eventually(() => watcher.stdout.includes('\n'));

  await world.ok(project, 'unplace');
  layer(mine, 'v2', 'a');

  assert.match((await watcher.done).stderr, /stopped watching/);
  assert.ok(!readdirSync(project).includes('.claude'));
});
