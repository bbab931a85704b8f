// Ten times the work may take up to fifteen times the processor time and memory. Quadratic growth would take a hundred.
import assert from 'node:assert/strict';
import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { place } from '../../library/index.ts';
import { removeTree } from '../../support/files.ts';
import { filesIn } from '../cache/damage.ts';
import { needs } from '../helpers/needs.ts';
import { createWorld, read, skillText, write } from '../helpers/world.ts';
import { overwrite } from '../server/share.ts';
import { LONG, measured, sized, sourceFiles, times, twoVersions, versionShown } from './rig.ts';

async function compare(t, sizes, scenario) {
  const runs = [];
  for (const size of sizes) {
    const world = createWorld(t);
    const steps = new Map();
    await scenario(world, size, async (name, cwd, args = name) => {
      const result = await measured(world, cwd, args);
      assert.equal(result.status, 0, `${name}\n${result.stderr.slice(-2000)}`);
      steps.set(name, result);
    });
    runs.push(steps);
  }
  if (!LONG) return;
  const rows = [...runs[0]].map(([name, small]) => ({ name, small, large: runs[1].get(name) }));
  const show = ({ seconds, cpu, megabytes }) => `${seconds} s (cpu ${cpu.toFixed(2)}), ${megabytes} MB`;
  for (const { name, small, large } of rows) t.diagnostic(`${name}: ${show(small)} -> ${show(large)}`);
  const steep = rows.filter(({ small, large }) => large.cpu > 15 * small.cpu || large.megabytes > 15 * small.megabytes);
  assert.deepEqual(
    steep.map(({ name }) => name),
    [],
  );
}

test('time and memory grow no faster than the number of skills', needs('time'), (t) =>
  compare(t, sized([20], [200, 2000]), async (world, count, step) => {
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
  }),
);

test('time and memory grow no faster than the number of worktrees and sets', needs('time'), (t) =>
  compare(t, sized([5], [100, 1000]), manyWorktrees),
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
