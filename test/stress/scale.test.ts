// The quick form counts work at three evenly spaced sizes: the second rise may be little more than the first, where
// quadratic growth would more than double it. In the long form, ten times the work may take fifteen times the processor
// time and memory, where quadratic growth would take a hundred.
import assert from 'node:assert/strict';
import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { fileURLToPath } from 'node:url';
import { place } from '../../library/index.ts';
import { removeTree } from '../../support/files.ts';
import { filesIn } from '../cache/damage.ts';
import { needs } from '../helpers/needs.ts';
import { createWorld, read, skillText, write } from '../helpers/world.ts';
import { overwrite } from '../server/share.ts';
import { LONG, measured, sized, sourceFiles, times, twoVersions, versionShown } from './rig.ts';

const COUNTER = fileURLToPath(new URL('count-work.cjs', import.meta.url));
/** How far a count may stray without growing, as when git's output arrives in other pieces. */
const SLACK = { fileCalls: 20, kilobytesRead: 4, processes: 0 };

/** Runs the scenario at each size, and gives the work of its steps. */
async function compare(t, sizes, scenario) {
  const runs = [];
  for (const size of sizes) {
    const world = createWorld(t);
    const steps = new Map();
    const env = { NODE_OPTIONS: `--require ${JSON.stringify(COUNTER)}`, WORK_REPORT: world.path('work.json') };
    await scenario(world, size, async (name, cwd, args = name) => {
      const result = await measured(world, cwd, args, LONG ? {} : { env });
      assert.equal(result.status, 0, `${name}\n${result.stderr.slice(-2000)}`);
      steps.set(name, LONG ? result : JSON.parse(read(env.WORK_REPORT)));
    });
    runs.push(steps);
  }
  (LONG ? compareCosts : compareCounts)(runs, t);
  return runs;
}

function compareCounts(runs) {
  const steep = [...runs[0].keys()].flatMap((name) =>
    Object.entries(SLACK).flatMap(([what, slack]) => {
      const [small, middle, large] = runs.map((steps) => Math.round(steps.get(name)[what]));
      assert.ok(what !== 'fileCalls' || small > 0, `${name} was not counted`);
      const isLinear = large - middle <= 1.2 * Math.abs(middle - small) + slack;
      return isLinear ? [] : `${name}: ${what} ${small}, ${middle}, ${large}`;
    }),
  );
  assert.deepEqual(steep, []);
}

function compareCosts(runs, t) {
  const rows = [...runs[0]].map(([name, small]) => ({ name, small, large: runs[1].get(name) }));
  const show = ({ seconds, cpu, megabytes }) => `${seconds} s (cpu ${cpu.toFixed(2)}), ${megabytes} MB`;
  for (const { name, small, large } of rows) t.diagnostic(`${name}: ${show(small)} -> ${show(large)}`);
  const steep = rows.filter(({ small, large }) => large.cpu > 15 * small.cpu || large.megabytes > 15 * small.megabytes);
  assert.deepEqual(
    steep.map(({ name }) => name),
    [],
  );
}

test('work grows no faster than the number of skills', needs('time'), async (t) => {
  const runs = await compare(t, sized([2, 14, 26], [200, 2000]), async (world, count, step) => {
    const upstream = world.upstream('acme/skills', sourceFiles('s', count, 'v1'));
    const project = world.repo('project');
    await step('add', project, 'add acme/skills --all');
    world.commit(project);
    await world.ok(project, 'gc --older-than 0');
    await step('place, empty cache', project, 'place');
    await step('place, new worktree', world.worktree(project, 'new'), 'place');
    await step('status', project);
    await step('verify', project);
    for (const file of filesIn(join(world.store, 'skills'))) overwrite(file, '');
    await step('verify --repair, every file damaged', project, 'verify --repair');
    assert.equal(versionShown(project, count), 'v1');

    world.commit(upstream, sourceFiles('s', count, 'v2'));
    await step('update', project);
    world.commit(project);
    await step('place --all', project);
    await step('gc', project, 'gc --older-than 0');
    assert.equal(versionShown(world.path('new'), count), 'v2');
    assert.equal(readdirSync(join(world.store, 'skills')).length, count);
  });
  const processes = (steps) => [...steps].map(([name, { processes }]) => `${name}: ${processes}`);
  if (!LONG) assert.deepEqual(processes(runs[2]), processes(runs[0]), 'no process is started for each skill');
});

test('work grows no faster than the number of worktrees and sets', needs('time'), (t) =>
  compare(t, sized([2, 8, 14], [100, 1000]), manyWorktrees),
);

async function manyWorktrees(world, count, step) {
  const { project } = await twoVersions(world, 5);
  const worktrees = times(count, (at) => world.worktree(project, `w${at}`));
  for (const cwd of worktrees) {
    const layer = write(`${cwd}-layer`, { 'own/SKILL.md': skillText('own', cwd) });
    await place({ cwd, env: world.env, skillsFrom: [layer] });
  }
  assert.equal(readdirSync(join(world.store, 'sets')).length, count);

  await step('place, one more', project, 'place');
  await step('place --all', project);
  await step('verify', project);
  overwrite(join(project, '.claude/skills/s0/SKILL.md'), '');
  await step('place, mending a file of every set', project, 'place');
  for (const worktree of worktrees) assert.equal(read(worktree, '.claude/skills/s0/SKILL.md'), skillText('s0'));
  await step('gc, nothing to remove', project, 'gc --older-than 0');

  for (const worktree of worktrees) removeTree(worktree);
  world.git(project, 'worktree', 'prune');
  await step('gc, every worktree removed', project, 'gc --older-than 0');
  assert.equal(readdirSync(join(world.store, 'sets')).length, 1);
}
