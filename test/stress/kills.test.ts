import assert from 'node:assert/strict';
import { existsSync, lstatSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { gc, place, unplace, update, verify } from '../../library/index.ts';
import { parseProject } from '../../resolver/project/parse.ts';
import { disagreements, LOCK, MANIFEST } from '../../resolver/project/project.ts';
import { ignoring } from '../../support/error.ts';
import { readIfExists } from '../../support/files.ts';
import { createWorld, ROOT, write } from '../helpers/world.ts';
import { overwrite } from '../server/share.ts';
import { LONG, seeded, sized, sourceFiles, twoVersions, versionShown } from './rig.ts';

const SKILLS = 3;
const PRELOAD = { NODE_OPTIONS: `--require ${JSON.stringify(join(ROOT, 'test/stress/kill-at-write.cjs'))}` };

/**
 * Each starts from a project placed at v1, with nothing else cached. It gives the ways to run its command: each gets
 * the world ready, and gives the arguments. Afterwards the link shows v1, or what `shows` says.
 */
const COMMANDS = {
  add({ world, project }) {
    world.upstream('acme/more', sourceFiles('m', SKILLS, 'v1'));
    const first = () => write(project, { [MANIFEST]: null, [LOCK]: null }) && 'add acme/more --all --no-place';
    return { ways: [() => 'add acme/more --all --no-place', first] };
  },
  update: () => ({ ways: [() => 'update --no-place'] }),
  place({ project, options }) {
    const first = () => unplace(options).then(() => 'place --base v2');
    const repairing = async () => {
      const [{ target }] = (await place({ ...options, base: 'v2' })).links;
      await place({ ...options, base: 'v1' });
      overwrite(join(target, 's1/data.txt'), 'damaged');
      assert.equal(versionShown(project, SKILLS), 'v1');
      return 'place --base v2';
    };
    return { ways: [() => 'place --base v2', first, repairing], shows: 'v2' };
  },
  async 'fetch --from'({ world, project }) {
    const env = { SKILLMOUNT_HOME: world.path('share') };
    await world.ok(project, 'fetch --base v2', { env });
    const { url, token } = await world.serve([], { env });
    world.env.SKILLMOUNT_TOKEN = token;
    return { ways: [() => `fetch --base v2 --from ${url}`] };
  },
  gc({ world, project, options }) {
    const withGarbage = async () => {
      await place({ ...options, cwd: world.worktree(project, 'removed'), base: 'v2' });
      world.git(project, 'worktree', 'remove', world.path('removed'));
      return 'gc --older-than 0';
    };
    return { ways: [withGarbage] };
  },
};

/** Each starts the command and has it killed somewhere within its usual course. */
const KILLERS = {
  process: (start, usual, draw) => killAfter(start({}), draw(usual.ms), 1),
  group: (start, usual, draw) => killAfter(start({ detached: true }), draw(usual.ms), -1),
  // A clock seldom hits the instant between two renames.
  write: (start, usual, draw) => start({ env: { ...PRELOAD, KILL_AT: String(1 + draw(usual.writes)) } }).done,
};

async function killAfter({ child, done }, ms, sign) {
  await sleep(ms);
  if (child.exitCode === null) ignoring(['ESRCH'], () => process.kill(sign * child.pid, 'SIGKILL'));
  return done;
}

for (const [command, setUp] of Object.entries(COMMANDS)) {
  test(`after SIGKILL at any moment of ${command}, nothing is wrong and the next run succeeds`, async (t) => {
    const world = createWorld(t);
    const draw = seeded(t);
    const { project } = await twoVersions(world, SKILLS);
    const scene = { world, project, options: { cwd: project, env: world.env } };
    const { ways, shows = 'v1' } = await setUp(scene);
    const usuals = [];
    for (const way of ways) usuals.push(await timed(scene, await begin(scene, way), PRELOAD));

    const quota = sized({ process: 1, group: 1, write: 2 }, { process: 20, group: 20, write: 40 });
    let delay = 0;
    for (const [killer, kill] of Object.entries(KILLERS)) {
      // A command that was over before its kill does not count.
      for (let kills = 0; kills < quota[killer]; ) {
        const way = draw(ways.length);
        const args = await begin(scene, ways[way]);
        const wasPlaced = existsSync(join(project, '.claude/skills'));
        const { signal, status, stderr } = await kill((how) => world.launch(project, args, how), usuals[way], draw);
        if (signal === 'SIGKILL') kills++;
        else assert.equal(status, 0, stderr);

        await assertNothingWrong(scene, wasPlaced, ['v1', shows]);
        delay = Math.max(delay, (await timed(scene, args)).ms - usuals[way].ms);
        assert.equal(versionShown(project, SKILLS), shows);
        await assertNothingLeft(scene);
      }
    }
    t.diagnostic(
      `kills ${JSON.stringify(quota)}; the next run took at most ${delay} ms more than the usual ${usuals[0].ms}`,
    );
    if (LONG) assert.ok(delay < 2000);
  });
}

async function begin({ world, project, options }, way) {
  world.git(project, 'checkout', '-q', '.');
  await place({ ...options, base: 'v1' });
  await gc({ ...options, olderThan: '0' });
  return way();
}

async function timed({ world, project }, args, env) {
  const started = Date.now();
  const { stderr } = await world.ok(project, args, { env });
  return { ms: Date.now() - started, writes: Number(/writes: (\d+)/.exec(stderr)?.[1]) };
}

async function assertNothingWrong({ world, project }, wasPlaced, versions) {
  if (wasPlaced || lstatSync(join(project, '.claude/skills'), { throwIfNoEntry: false })) {
    assert.ok(versions.includes(versionShown(project, SKILLS)));
  }
  assert.doesNotMatch(world.changes(project), /\.claude/);
  const differences = () => {
    const [manifest, lock] = [MANIFEST, LOCK].map((file) => readIfExists(join(project, file)));
    return disagreements(parseProject({ folder: '.', manifest, lock }));
  };
  if (differences().length > 0) await world.ok(project, 'list');
  assert.deepEqual(differences(), []);
}

async function assertNothingLeft({ world, project, options }) {
  assert.doesNotMatch(world.changes(project), /^\?\?/m);
  const { damage, ok } = await verify(options);
  assert.deepEqual([damage, ok], [[], true]);
  // A dead holder's file goes when its mutex is next taken, which an add with nothing left to write does not do.
  await update(options);
  await gc({ ...options, olderThan: '0' });
  const left = (folder) => readdirSync(folder).map((name) => join(folder, name));
  assert.deepEqual(
    ['tmp', 'claims', 'mutexes'].flatMap((name) => left(join(world.home, 'store', name))),
    [],
  );
  assert.deepEqual(
    left(join(project, '.git')).filter((path) => /mutex|\.lock$/.test(path)),
    [],
  );
  assert.doesNotMatch(world.git(project, 'config', '--local', '--list'), /removed/);
}
