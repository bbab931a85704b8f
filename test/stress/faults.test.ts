// A share that is restarted under a mount is in test/placer/mount-dead.test.ts.
import assert from 'node:assert/strict';
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { edit, filesIn } from '../cache/damage.ts';
import { createMachine, METHOD_NEEDS } from '../helpers/mounts.ts';
import { needs } from '../helpers/needs.ts';
import { createWorld, read } from '../helpers/world.ts';
import { gitDaemon, relayTo, seeded, sized, times, twoVersions, versionShown } from './rig.ts';

const AS_USER = needs(...METHOD_NEEDS.bind, 'sudo');

// Unlike tmpfs, ext4 needs a block for a folder and for a long link.
const DISKS = {
  tmpfs: { mount: 'mount -t tmpfs -o size=4m disk disk', options: needs(...METHOD_NEEDS.bind) },
  ext4: {
    mount: 'truncate -s 6m image; mkfs.ext4 -q -m 0 -b 4096 -O ^has_journal image; mount -o loop image disk',
    options: existsSync('/dev/loop-control')
      ? needs(...METHOD_NEEDS.bind, 'mkfs.ext4')
      : { skip: 'needs loop devices' },
  },
};

for (const [kind, { mount, options }] of Object.entries(DISKS)) {
  test(`on a full ${kind} the error says so, the last placement stays, and gc makes room`, options, async (t) => {
    const draw = seeded(t);
    const { world, out } = await createMachine(t);
    await twoVersions(world, 2, 30_000);
    await out(`set -e; PATH=$PATH:/usr/sbin:/sbin; mkdir disk; ${mount}; cp -a project disk/`);
    world.env.SKILLMOUNT_HOME = world.path('disk/home');
    const project = world.path('disk/project');
    const fill = (freeKiB) =>
      out(
        `cat /dev/zero > disk/filler; sync -f disk; cat /dev/zero >> disk/filler; truncate -s -${freeKiB}K disk/filler`,
      );
    const state = () =>
      out(
        'cd disk/project; git --no-optional-locks status --porcelain -uall; cat .claude/skills/*/* .skillmount.* 2>&- | sha256sum',
      );
    await world.ok(project, 'place --base v2');
    const atV2 = await state();
    await world.ok(project, 'place --base v1');
    const atV1 = await state();

    await fill(0);
    await world.fails(project, 'update', /space/);
    assert.equal((await world.json(project, 'gc --older-than 0')).sets.length, 1);

    let refusals = 0;
    // The long form runs out at each block in turn.
    const blocksFree = sized(
      [0, draw(70), 69],
      times(70, (blocks) => blocks),
    );
    for (const blocks of blocksFree) {
      await fill(4 * blocks);
      const { status, stderr } = await world.run(project, 'place --base v2');
      if (status !== 0) assert.match(stderr, /^error: .*\nhint: free some space/m);
      if (status !== 0) refusals++;
      assert.ok((status === 0 ? [atV2] : [atV1, atV2]).includes(await state()), stderr);
      await out('rm disk/filler');
      await world.ok(project, 'place --base v1');
      await world.ok(project, 'gc --older-than 0');
    }
    t.diagnostic(`${refusals} of ${blocksFree.length} placements were refused`);
    assert.ok(refusals > 0);
    assert.equal(await state(), atV1);
    await world.ok(project, 'verify');
  });
}

const READ_ONLY = {
  'by its modes': 'find "$1" -maxdepth 3 -type d -exec chmod a-w {} +',
  'by its mount': 'mount --bind "$1" "$1" && mount -o remount,bind,ro "$1"',
};

for (const [how, script] of Object.entries(READ_ONLY)) {
  test(`a home that is read-only ${how} places what it has, and refuses the rest clearly`, AS_USER, async (t) => {
    const machine = await createMachine(t);
    const { project } = await twoVersions(machine.world, 2);
    const fresh = machine.world.worktree(project, 'fresh');
    const user = await machine.user();
    await user.ok('-C project place');
    await machine.out(script, machine.home);

    await user.ok('-C fresh place');
    await user.ok('-C project verify');
    for (const args of ['place --base v2', 'update']) {
      await user.fails(`-C project ${args}`, /(EACCES|EROFS).*home.*\nhint: .*SKILLMOUNT_HOME/);
    }
    assert.deepEqual([versionShown(project, 2), versionShown(fresh, 2)], ['v1', 'v1']);
    assert.equal(await user.out('git -C project status --porcelain; git -C fresh status --porcelain'), '');
  });
}

test('a user who is not root cannot edit a skill by accident, and can repair and collect', AS_USER, async (t) => {
  const machine = await createMachine(t);
  const { project } = await twoVersions(machine.world, 3);
  const user = await machine.user();
  await user.ok('-C project place');
  const inSkills = (script) => user.sh(`set -e; cd project/.claude/skills; ${script}`);
  for (const script of ['echo x >> s0/SKILL.md', 'rm -f s0/SKILL.md', 'touch s0/new', 'mv s0 other']) {
    assert.match((await inSkills(script)).stderr, /Permission denied/);
  }

  const harm =
    'chmod u+w . s0 s0/SKILL.md; echo x >> s0/SKILL.md; mkdir -p s0/new/deep; chmod 0 s0/new s1/scripts s2/data.txt';
  for (const mend of ['-C project place', 'verify --repair']) {
    assert.equal((await inSkills(harm)).status, 0);
    await user.ok(mend);
    await user.ok('verify');
    assert.equal(versionShown(project, 3), 'v1');
  }

  await user.out('chmod 0 project');
  await user.run('gc --older-than 0');
  assert.equal(versionShown(project, 3), 'v1', 'a worktree that cannot be seen is not gone');
  await user.out('chmod 755 project');
  await user.ok('-C project unplace');
  assert.equal((await user.json('gc --older-than 0')).skills.length, 3);
});

test('a source or share that drops mid-transfer changes nothing, and the next run succeeds', async (t) => {
  const world = createWorld(t);
  const draw = seeded(t);
  const { project } = await twoVersions(world, 2, 100_000);
  const shared = { env: { SKILLMOUNT_HOME: world.path('share') } };
  await world.ok(project, 'fetch --base v2', shared);
  const { url, token } = await world.serve([], shared);
  const [daemon, share] = [await gitDaemon(world), await relayTo(world, url)];
  const env = { ...daemon.env, SKILLMOUNT_TOKEN: token };
  const calls = [
    [daemon, 'update'],
    [daemon, 'place --base v2'],
    [share, `place --base v2 --from http://127.0.0.1:${share.port}`],
  ];
  await world.ok(project, 'place');
  const cached = filesIn(join(world.home, 'store'));

  for (const [relay, args] of calls) {
    for (let round = 0; round < sized(1, 15); round++) {
      // Within the greeting or the first skill. After a whole skill, --from would go on with the rest.
      relay.cutAfter = 1 + draw(round % 3 === 2 ? 300 : 100_000);
      await world.fails(project, args, /^error: .*(acme\/skills|127\.0\.0\.1)/m, { env });
      assert.deepEqual([versionShown(project, 2), world.changes(project)], ['v1', '']);
      assert.deepEqual(filesIn(join(world.home, 'store')), cached);
    }
    relay.cutAfter = Number.POSITIVE_INFINITY;
  }
  await world.ok(project, calls[2][1], { env });
  assert.equal(versionShown(project, 2), 'v2');
});

test('files cut short or zeroed, as after a power cut, are mended by place and verify --repair', async (t) => {
  const world = createWorld(t);
  const draw = seeded(t);
  const { project } = await twoVersions(world, 3);
  const other = world.worktree(project, 'other');
  await world.ok(other, 'place --base v2');
  await world.ok(project, 'place');
  const settings = read(project, '.claude/settings.local.json');

  for (let round = 0; round < sized(2, 30); round++) {
    // Every file the first time.
    const some = (files) => files.filter(() => round === 0 || draw(3) === 0);
    for (const file of some([world.store, join(world.home, 'origins')].flatMap(filesIn))) {
      const bytes = readFileSync(file);
      edit(file, [Buffer.alloc(0), bytes.subarray(0, draw(bytes.length)), Buffer.alloc(bytes.length)][draw(3)]);
    }
    // These fit in a block or two, and are renamed into place: they are whole or empty.
    for (const file of some(filesIn(join(project, '.git/skillmount')))) edit(file, '');

    await world.ok(project, 'place');
    assert.deepEqual([versionShown(project, 3), world.changes(project)], ['v1', '']);
    assert.equal(read(project, '.claude/settings.local.json'), settings);
    await world.ok(world.dir, 'verify --repair');
    assert.equal(versionShown(other, 3), 'v2');
    await world.ok(world.dir, 'gc --older-than 0');
    assert.equal(readdirSync(join(world.store, 'sets')).length, 2);
  }
});
