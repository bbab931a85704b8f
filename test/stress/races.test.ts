import assert from 'node:assert/strict';
import { existsSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { filesIn } from '../cache/damage.ts';
import { createWorld, eventually, write } from '../helpers/world.ts';
import { overwrite } from '../server/share.ts';
import { gitDaemon, seeded, sized, sourceFiles, times, twoVersions, versionShown } from './rig.ts';

/** Runs each of `loops` again and again until `work` is over, and gives how often each ran. */
async function beside(work, ...loops) {
  let over = false;
  const repeat = async (step) => {
    let runs = 0;
    for (; runs === 0 || !over; runs++) await step();
    return runs;
  };
  const finished = work.finally(() => {
    over = true;
  });
  return (await Promise.all([finished, ...loops.map(repeat)])).slice(1);
}

test('placements at once from an empty cache, beside gc and update, all succeed and fetch each source once', async (t) => {
  const world = createWorld(t);
  const sources = ['a', 'b', 'c'];
  const project = world.repo('project');
  for (const name of sources) {
    const upstream = world.upstream(`acme/${name}`, sourceFiles(name, 4, 'v1'));
    await world.ok(project, `add acme/${name} --all`, { env: { SKILLMOUNT_HOME: world.path('elsewhere') } });
    // So that update fetches other content, and cannot do the placements' work for them.
    world.commit(upstream, sourceFiles(name, 4, 'v2'));
  }
  world.commit(project);
  const worktrees = times(sized(10, 50), (at) => world.worktree(project, `w${at}`));
  const { env, requests } = await gitDaemon(world);
  assert.equal(existsSync(world.home), false);

  const started = Date.now();
  const [collections, updates] = await beside(
    Promise.all(worktrees.map((worktree) => world.ok(worktree, 'place', { env }))),
    () => world.ok(project, 'gc --older-than 0'),
    () => world.ok(project, 'update --no-place'),
  );
  t.diagnostic(
    `${worktrees.length} placements in ${Date.now() - started} ms, beside ${collections} gc and ${updates} update`,
  );

  assert.deepEqual(requests.map((request) => /acme\/(\w)/.exec(request)[1]).sort(), sources);
  await world.ok(project, 'gc --older-than 0');
  for (const worktree of worktrees) assert.deepEqual([versionShown(worktree, 12), world.changes(worktree)], ['v1', '']);
  assert.equal(
    readdirSync(join(world.home, 'worktrees')).filter((name) => name.endsWith('.json')).length,
    worktrees.length,
  );
  await world.ok(project, 'verify');
});

test('worktrees that keep changing sets, beside a gc that takes all it may, never lose theirs', async (t) => {
  const world = createWorld(t);
  const draw = seeded(t);
  const { project } = await twoVersions(world, 3);
  const churn = async (worktree, versions) => {
    for (const version of versions) {
      await world.ok(worktree, `place --base ${version}`);
      assert.equal(versionShown(worktree, 3), version);
    }
  };
  const plans = times(2, (at) => [world.worktree(project, `w${at}`), times(sized(4, 50), () => `v${1 + draw(2)}`)]);
  let removed = 0;
  await beside(Promise.all(plans.map((plan) => churn(...plan))), async () => {
    const { sets } = await world.json(project, 'gc --older-than 0');
    removed += sets.length;
  });
  t.diagnostic(`gc removed ${removed} sets meanwhile`);
  await world.ok(project, 'verify');
});

test('placements and verify --repair that find the same damage at once all succeed', async (t) => {
  const world = createWorld(t);
  const { project } = await twoVersions(world, 3);
  const worktrees = times(sized(4, 20), (at) => world.worktree(project, `w${at}`));
  await world.ok(project, 'place');
  for (let round = 0; round < sized(1, 5); round++) {
    for (const file of filesIn(join(world.store, 'skills'))) overwrite(file, 'damaged');
    await Promise.all([
      world.ok(project, 'verify --repair'),
      world.ok(project, 'gc --older-than 0'),
      ...worktrees.map((worktree) => world.ok(worktree, 'place')),
    ]);
    for (const worktree of worktrees) assert.equal(versionShown(worktree, 3), 'v1');
    await world.ok(project, 'verify');
  }
});

const READER = `
  const { readFileSync } = require('node:fs');
  const seen = {};
  const look = () => {
    let what;
    try {
      const text = readFileSync('.claude/skills/s0/data.txt', 'latin1');
      what = text === text.slice(0, 8).repeat(20000) ? text.slice(0, 8).trim() : 'half-written';
    } catch (error) {
      what = error.code;
    }
    seen[what] = (seen[what] ?? 0) + 1;
  };
  (function loop() {
    for (let at = 0; at < 100; at++) look();
    setImmediate(loop);
  })();
  console.error('reading');
  process.stdin.resume().on('end', () => process.stdout.write(JSON.stringify(seen), () => process.exit()));`;

test('a reader that loops through the link while it is swapped never finds a file missing or half-written', async (t) => {
  const world = createWorld(t);
  const project = world.repo('project');
  const layer = join(write(world.path('layer'), sourceFiles('s', 1, 'v1')), 'skills');
  const swap = (version) => {
    write(layer, { 's0/data.txt': String(version).padEnd(8).repeat(20_000) });
    return world.ok(project, `place --skills-from ${layer}`);
  };
  await swap(0);
  const reader = world.start(process.execPath, ['-e', READER], { cwd: project });
  await eventually(() => reader.stderr);
  const swaps = sized(10, 1000);
  for (let version = 1; version <= swaps; version++) await swap(version);
  reader.child.stdin.end();

  const seen = JSON.parse((await reader.done).stdout);
  assert.deepEqual(
    Object.keys(seen).filter((what) => !/^\d+$/.test(what)),
    [],
  );
  assert.ok(Object.keys(seen).length > swaps / 2, 'the reader ran beside the swaps');
  t.diagnostic(
    `${swaps} swaps; ${Object.values(seen).reduce((a, b) => a + b)} reads saw ${Object.keys(seen).length} versions`,
  );
});
