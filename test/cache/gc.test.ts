import assert from 'node:assert/strict';
import { existsSync, readdirSync, renameSync, statSync, utimesSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { collectorMutex, withClaim } from '../../cache/claims.ts';
import { cacheOf } from '../../cache/layout.ts';
import { withContext } from '../../support/context.ts';
import { removeTree } from '../../support/files.ts';
import { withMutex } from '../../support/mutex.ts';
import { cacheSet } from '../helpers/store.ts';
import { createWorld, eventually, ROOT, read, skillText, write } from '../helpers/world.ts';
import { filesIn, hex, replace } from './damage.ts';

const NOW = 'gc --older-than 0';

const stored = (world, area) => readdirSync(join(world.store, area)).sort();
const unusedSet = (world, name = 'old') => cacheSet(world.home, { [name]: { 'SKILL.md': skillText(name) } });

function age(path, days) {
  const then = new Date(Date.now() - days * 86_400_000);
  utimesSync(path, then, then);
}

async function assertStillPlaced(world, worktree) {
  assert.deepEqual((await world.json(world.dir, NOW)).sets, []);
  assert.equal(read(worktree, '.claude/skills/pdf/SKILL.md'), skillText('pdf'));
}

test('what has not been used for 30 days goes, and the space is reported with hard links counted once', async (t) => {
  const world = createWorld(t);
  const shared = { 'SKILL.md': skillText('shared'), big: 'x'.repeat(50_000) };
  const old = await cacheSet(world.home, { shared, own: { 'SKILL.md': 'y'.repeat(7000) } });
  const recent = await cacheSet(world.home, { shared });
  for (const digest of stored(world, 'index')) age(join(world.store, 'index', digest), digest === recent.set ? 29 : 31);
  const indexBytes = [old.set, old.digests.own].map((digest) => statSync(join(world.store, 'index', digest)).size);
  const expected = {
    sets: [`sha256:${old.set}`],
    skills: [`sha256:${old.digests.own}`],
    worktrees: [],
    copies: [],
    bytes: 7000 + indexBytes[0] + indexBytes[1],
  };

  const before = filesIn(world.home);
  assert.deepEqual(await world.json(world.dir, 'gc --dry-run'), { dryRun: true, ...expected });
  assert.deepEqual((await world.json(world.dir, 'gc --older-than 5w')).sets, []);
  assert.deepEqual(filesIn(world.home), before);

  assert.deepEqual(await world.json(world.dir, 'gc'), { dryRun: false, ...expected });
  assert.deepEqual([stored(world, 'sets'), stored(world, 'skills')], [[recent.set], [recent.digests.shared]]);
  await world.ok(world.dir, 'verify');
  assert.equal(
    (await world.ok(world.dir, 'gc --older-than 12h')).stdout,
    'removed 1 set and 1 skill, and freed 49.1 KiB\n',
  );
  assert.deepEqual(filesIn(world.home), [join(world.home, '.gitignore')]);
  await world.fails(world.dir, 'gc --older-than 30', /"30" is not a duration/, { status: 2 });
});

test('fetching or serving a set counts as using it', async (t) => {
  const world = createWorld(t);
  const { project } = await world.project();
  await world.ok(project, 'fetch');
  const [served, idle] = [await unusedSet(world, 'served'), await unusedSet(world, 'idle')];
  for (const digest of stored(world, 'index')) age(join(world.store, 'index', digest), 40);
  await world.ok(project, 'fetch');
  const { url, token } = await world.serve();
  const headers = { authorization: `Bearer ${token}` };
  assert.equal(
    await (await fetch(new URL(`/sets/${served.set}/served/SKILL.md`, url), { headers })).text(),
    skillText('served'),
  );
  const { sets, skills } = await world.json(world.dir, 'gc');
  assert.deepEqual([sets.map(hex), skills.map(hex)], [[idle.set], [idle.digests.idle]]);
});

test('a worktree keeps its set when it is moved by git or by mv, and until git forgets it', async (t) => {
  const world = createWorld(t);
  const { project } = await world.project();
  const { set } = await world.json(world.worktree(project, 'first'), 'place');
  await assertStillPlaced(world, world.path('first'));
  world.git(project, 'worktree', 'move', world.path('first'), world.path('second'));
  await assertStillPlaced(world, world.path('second'));
  renameSync(world.path('second'), world.path('third'));
  await assertStillPlaced(world, world.path('third'));
  assert.equal(world.changes(world.path('third')), '');

  removeTree(world.path('third'));
  world.git(project, 'worktree', 'prune');
  assert.deepEqual((await world.json(world.dir, NOW)).sets, [set]);
  assert.deepEqual(filesIn(world.home), [join(world.home, '.gitignore')]);
});

test('a repository keeps its set after a plain mv, even when a new one is placed at its old path', async (t) => {
  const world = createWorld(t);
  const { project } = await world.project();
  const { set } = await world.json(project, 'place');
  const moved = world.path('project.old');
  renameSync(project, moved);
  await assertStillPlaced(world, moved);

  const layer = write(world.path('layer'), { 'mine/SKILL.md': skillText('mine') });
  await world.ok(world.repo('project'), `place --skills-from ${layer}`);
  await assertStillPlaced(world, moved);

  removeTree(moved);
  assert.deepEqual((await world.json(world.dir, NOW)).sets, [set]);
  assert.equal(read(project, '.claude/skills/mine/SKILL.md'), skillText('mine'));
});

test("a removed worktree's record goes, and no other", async (t) => {
  const world = createWorld(t);
  const { project } = await world.project();
  const [stays, goes] = ['stays', 'goes'].map((name) => world.worktree(project, name));
  await world.ok(stays, 'place');
  await world.ok(goes, 'place');
  world.git(project, 'worktree', 'remove', goes);

  assert.match((await world.ok(world.dir, 'gc --dry-run')).stdout, /would forget the removed worktree .*goes\n/);
  assert.deepEqual((await world.json(world.dir, 'gc')).worktrees, [goes]);
  assert.deepEqual((await world.json(world.dir, 'gc')).worktrees, []);
  assert.equal(world.changes(stays), '');
});

test('what a running command has claimed stays', async (t) => {
  const world = createWorld(t);
  const [claimed, other] = [await unusedSet(world, 'claimed'), await unusedSet(world, 'other')];
  const gcDuring = (claim) =>
    withContext({ env: world.env }, (context) => withClaim(context, claim, () => world.ok(world.dir, NOW)));

  assert.match((await gcDuring('all')).stderr, /an add, update, .* is running/);
  assert.deepEqual(stored(world, 'sets'), [claimed.set, other.set].sort());
  await gcDuring([claimed.set]);
  assert.deepEqual([stored(world, 'sets'), stored(world, 'skills')], [[claimed.set], [claimed.digests.claimed]]);
  await world.ok(world.dir, NOW);
  assert.deepEqual(stored(world, 'sets'), []);
});

test('a placement that starts during a gc claims its set, waits, and fetches what has gone meanwhile', async (t) => {
  const world = createWorld(t);
  const { project } = await world.project();
  const store = cacheOf(world.home);
  const { placing } = await withMutex(
    await withContext({ env: world.env }, (context) => context),
    collectorMutex(store),
    async () => {
      const running = world.ok(project, 'place');
      await eventually(() => readdirSync(store.claims).length === 1);
      for (const digest of stored(world, 'skills')) replace(join(world.store, 'skills', digest), null);
      assert.deepEqual(stored(world, 'sets'), []);
      return { placing: running };
    },
  );
  await placing;
  await assertStillPlaced(world, project);
});

test("a killed process's scratch folder, claim and mutex go at once, and a living one's stay", async (t) => {
  const world = createWorld(t);
  const { set } = await unusedSet(world);
  const script = `
    import { writeFileSync } from 'node:fs';
    import { withClaim } from './cache/claims.ts';
    import { cacheOf, withScratch } from './cache/layout.ts';
    import { withContext } from './support/context.ts';
    import { withMutex } from './support/mutex.ts';
    const store = cacheOf(process.env.SKILLMOUNT_HOME);
    await withContext({}, (context) => withClaim(context, ['${set}'], () => withMutex(context, store.mutexes + '/fetch', () =>
      withScratch(store, (folder) => new Promise((resolve) => {
        writeFileSync(folder + '/half', 'half');
        console.log('holding');
        setTimeout(resolve, 60_000);
      })))));`;
  const holder = world.start(process.execPath, ['--import', 'tsx', '--input-type=module', '-e', script], { cwd: ROOT });
  await eventually(() => holder.stdout);
  const before = filesIn(world.home);
  assert.equal((await world.json(world.dir, NOW)).bytes, 0);
  assert.deepEqual(filesIn(world.home), before);
  await holder.stop('SIGKILL');
  await world.ok(world.dir, NOW);
  assert.deepEqual(filesIn(world.home), [join(world.home, '.gitignore')]);
});

test("another container's temporary files stay for as long as it touches them", async (t) => {
  const world = createWorld(t);
  await unusedSet(world);
  const [beating, silent, future] = ['other-7-1-a', 'other-8-1-b', 'other-9-1-c'];
  const scratch = write(cacheOf(world.home).scratch, { [beating]: '', [silent]: '', [future]: '' });
  age(join(scratch, silent), 0.001);
  age(join(scratch, future), -1);
  await world.ok(world.dir, 'gc');
  assert.deepEqual(readdirSync(scratch), [beating]);
});

test('nothing behind a link is removed', async (t) => {
  const world = createWorld(t);
  const { set, digests } = await unusedSet(world);
  const outside = write(world.path('outside'), { 'keep/file': 'mine', old: 'mine', [`${set}/file`]: 'mine' });
  age(join(outside, 'old'), 100);
  const before = filesIn(outside);
  replace(join(world.store, 'sets', set, 'old/link'), { link: outside });
  replace(join(world.store, 'skills', digests.old), { link: outside });
  replace(join(world.home, 'origins'), { link: outside });
  assert.equal((await world.json(world.dir, NOW)).sets.length, 1);
  assert.deepEqual([stored(world, 'skills'), filesIn(outside)], [[], before]);

  for (const folder of ['store/tmp', 'store/v1/sets']) {
    replace(join(world.home, folder), { link: outside });
    await world.fails(world.dir, NOW, new RegExp(`${folder} is a link`));
    assert.deepEqual(filesIn(outside), before);
    replace(join(world.home, folder), null);
  }
});

test('a record that cannot be read stops gc before it removes anything, until place writes it again', async (t) => {
  const world = createWorld(t);
  const { project } = await world.project();
  await world.ok(project, 'place');
  const { set } = await unusedSet(world);
  const record = filesIn(join(world.home, 'worktrees')).find((file) => file.endsWith('.json'));
  const cases = [
    ['{"version": 2}', /written by a newer release/],
    ['', /cannot be read/],
    [read(record).slice(0, 200), /cannot be read/],
  ];
  for (const [content, message] of cases) {
    replace(record, content);
    await world.fails(world.dir, NOW, message);
    assert.equal(existsSync(join(world.store, 'sets', set)), true);
  }
  assert.match((await world.ok(world.dir, 'verify')).stderr, /record .* cannot be read/);
  await world.ok(project, 'place');
  assert.deepEqual((await world.json(world.dir, NOW)).sets, [`sha256:${set}`]);
});

test('--max-size removes the least recently used first, and never what is placed or claimed', async (t) => {
  const world = createWorld(t);
  const { project } = await world.project();
  await world.ok(project, 'place');
  for (const digest of stored(world, 'index')) age(join(world.store, 'index', digest), 99);
  const big = (name) => ({ 'SKILL.md': name.padEnd(100 * 1024) });
  const sets = {};
  for (const [name, days] of Object.entries({ claimed: 90, second: 50, newest: 40, first: 60 })) {
    const { set, digests } = await cacheSet(world.home, { [name]: big(name), common: big('common') });
    // A skill is as recent as the last set that holds it.
    for (const digest of Object.values(digests)) age(join(world.store, 'index', digest), 95);
    age(join(world.store, 'index', set), days);
    sets[name] = set;
  }
  const removed = async (flags) => (await world.json(world.dir, `gc ${flags}`)).sets.map(hex);
  await withContext({ env: world.env }, (context) =>
    withClaim(context, [sets.claimed], async () => {
      assert.deepEqual(await removed('--max-size 0.5MiB'), []);
      assert.deepEqual(await removed('--max-size 1G --older-than 55d --dry-run'), [sets.first]);
      assert.deepEqual(await removed('--max-size 450k'), [sets.first]);
      assert.deepEqual(await removed('--max-size 350KB'), [sets.second]);
      assert.match(
        (await world.ok(world.dir, 'gc --max-size 0')).stderr,
        /stays above 0 B: 20\d\.\d KiB is placed or in use/,
      );
    }),
  );
  assert.deepEqual(
    [sets.newest, sets.claimed].map((set) => stored(world, 'sets').includes(set)),
    [false, true],
  );
  await world.ok(project, 'verify');
  await world.ok(project, 'status');
  await world.fails(world.dir, 'gc --max-size 500', /is not a size/, { status: 2 });
});
