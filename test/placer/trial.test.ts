import assert from 'node:assert/strict';
import { existsSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { add } from '../../dist/lib/library/index.js';
import { createWorld, eventually, read, skills, skillText, write } from '../helpers/world.ts';

const LOCK = '.skillmount.lock.yaml';
const MANIFEST = '.skillmount.yaml';
const placed = (worktree) => readdirSync(join(worktree, '.claude/skills')).join(' ');

/** The base pins docx and pdf, and acme/more offers xlsx and pptx. */
async function setUp(t) {
  const world = createWorld(t);
  const { project, upstream } = await world.project();
  world.upstream('acme/more', skills('xlsx', 'pptx'));
  return { world, project, upstream };
}

test('add alone puts the first skill in front of the agent, even with no commit and no base', async (t) => {
  const world = createWorld(t);
  world.upstream('acme/skills', skills('pdf', 'docx'));
  const project = write(world.path('project'), {});
  world.git(project, 'init', '-qb', 'trunk');

  assert.match((await world.ok(project, 'add acme/skills --skill pdf')).stdout, /placed 1 skill .* as a trial/);
  await world.ok(project, 'add acme/skills --skill docx');
  await world.ok(project, 'hook install');
  world.commit(project);

  assert.equal(placed(project), 'docx pdf');
  assert.match((await world.ok(project, 'status')).stdout, /this is a trial/);
  assert.match((await world.ok(project, 'doctor')).stdout, /project has a trial/);
  assert.equal(world.changes(project), '');
});

test('remove and update place their result, while --no-place and the library place nothing', async (t) => {
  const { world, project, upstream } = await setUp(t);
  await world.ok(project, 'remove docx --no-place');
  await add({ cwd: project, env: world.env, source: 'acme/more', skills: ['xlsx'] });
  assert.ok(!existsSync(join(project, '.claude')));
  world.commit(project);

  await world.ok(project, 'remove xlsx');
  assert.equal(placed(project), 'pdf');
  world.commit(upstream, { 'skills/pdf/SKILL.md': skillText('pdf', 'v2') });
  await world.run(project, 'update --dry-run');
  assert.equal(read(project, '.claude/skills/pdf/SKILL.md'), skillText('pdf'));
  await world.ok(project, 'update');
  assert.deepEqual([placed(project), read(project, '.claude/skills/pdf/SKILL.md')], ['pdf', skillText('pdf', 'v2')]);
});

test('hooks and --all keep a trial until the lock changes or the base has it', async (t) => {
  const { world, project } = await setUp(t);
  await world.ok(project, 'hook install');
  world.git(project, 'checkout', '-qb', 'feature');
  await world.ok(project, 'add acme/more --skill xlsx');
  world.commit(project);
  await world.ok(project, 'place --all');
  assert.equal(placed(project), 'docx pdf xlsx');

  world.git(project, 'checkout', '-q', 'main');
  assert.equal(placed(project), 'docx pdf');
  world.git(project, 'checkout', '-q', 'feature');
  assert.equal(placed(project), 'docx pdf');

  await world.ok(project, 'place --preview');
  await world.ok(project, 'hook run');
  assert.equal((await world.json(project, 'status')).preview, true);
  world.git(project, 'branch', '-f', 'main');
  await world.ok(project, 'hook run');
  const { preview, base } = await world.json(project, 'status');
  assert.deepEqual([preview, base.ref, placed(project)], [false, 'main', 'docx pdf xlsx']);
});

test('--watch keeps a trial, and a plain place ends it', async (t) => {
  const { world, project } = await setUp(t);
  await world.ok(project, 'remove docx');
  const layer = write(world.path('layer'), {});
  const watcher = world.launch(project, ['place', '--watch', '--skills-from', layer]);
  await eventually(() => watcher.stdout.includes('trial'));
  write(layer, { 'mine/SKILL.md': skillText('mine') });
  await eventually(() => placed(project) === 'mine pdf');
  await watcher.stop('SIGINT');

  await world.ok(project, 'place');
  assert.equal(placed(project), 'docx mine pdf');
});

test('a hand edit enters no trial, whether it comes before the add or after it', async (t) => {
  const { world, project } = await setUp(t);
  const other = world.worktree(project, 'other');
  await world.ok(other, 'add acme/more --skill pptx --no-place');
  await world.ok(other, 'remove docx --no-place');
  write(project, { [LOCK]: read(other, LOCK), [MANIFEST]: read(other, MANIFEST).replace('claude-code', 'pi') });

  const { stderr } = await world.ok(project, 'add acme/more --skill xlsx');
  assert.match(stderr, /differs from the base in pptx, docx, agents:, which this trial leaves out/);
  assert.equal(placed(project), 'docx pdf xlsx');

  write(project, { [MANIFEST]: read(project, MANIFEST).replace(/\bpi\b/, 'codex') });
  await world.ok(project, 'hook run');
  assert.deepEqual(
    (await world.json(project, 'status')).links.map(({ path }) => path),
    ['.claude/skills'],
  );
  assert.equal(placed(project), 'docx pdf xlsx');

  write(project, { [LOCK]: read(other, LOCK) });
  assert.match((await world.run(project, 'status')).stdout, /the trial is over, and .* in xlsx/);
  assert.match((await world.ok(project, 'hook run')).stderr, /the trial is over/);
  assert.equal(placed(project), 'docx pdf');
});

test('a trial that is planted in the git folder is not placed', async (t) => {
  const { world, project } = await setUp(t);
  await world.ok(project, 'remove docx');
  write(world.home, { worktrees: null });
  await world.ok(project, 'hook run');
  assert.equal(placed(project), 'docx pdf');
});

test('a change of agents alone stays on trial until the base has it', async (t) => {
  const { world, project } = await setUp(t);
  write(project, { [MANIFEST]: read(project, MANIFEST).replace('claude-code', 'pi') });
  await world.ok(project, 'place --preview');
  await world.ok(project, 'hook run');
  assert.ok(existsSync(join(project, '.pi/skills/pdf')));
  world.commit(project);
  assert.match((await world.ok(project, 'status')).stdout, /^base +main at .*the trial is over, and main pins these/s);
  assert.equal((await world.json(project, 'place --all')).placements[0].preview, false);
});

test('a placement that fails says that the edit was made', async (t) => {
  const { world, project } = await setUp(t);
  write(project, { '.claude/skills/xlsx/SKILL.md': skillText('xlsx') });

  const { stdout } = await world.fails(
    project,
    'add acme/more --skill xlsx',
    /are saved, but nothing was placed: .*xlsx exists/,
  );

  assert.match(stdout, /^pinned +xlsx/);
  assert.match(read(project, LOCK), /xlsx/);
});

test('--no-follow is remembered, and neither a hook nor a new worktree undoes it', async (t) => {
  const { world, project } = await setUp(t);
  const follows = async (worktree) => (await world.json(worktree, 'status')).follow;
  await world.ok(project, 'hook install');
  assert.deepEqual([await follows(project), await follows(world.worktree(project, 'first'))], [true, true]);
  await world.ok(project, 'place --no-follow');
  await world.ok(project, 'place');
  assert.deepEqual([await follows(project), await follows(world.worktree(project, 'second'))], [false, false]);
  await world.ok(project, 'place --reset');
  assert.equal(await follows(project), true);
});

test('place --each keeps a trial', async (t) => {
  const world = createWorld(t);
  world.upstream('acme/skills', skills('pdf'));
  const project = world.repo('project');
  await world.ok(project, 'add acme/skills');

  const { preview, links } = await world.json(project, 'place --each');

  assert.deepEqual([preview, links.map(({ path }) => path)], [true, ['.claude/skills/pdf']]);
});
