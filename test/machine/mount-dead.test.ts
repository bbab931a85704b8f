// Agents say nothing about a dead mount, so skillmount must, and `mount` must mend it.
import assert from 'node:assert/strict';
import { join } from 'node:path';
import { describe, test } from 'node:test';
import { removeTree } from '../../support/files.ts';
import { createMachine, METHOD_NEEDS } from '../helpers/mounts.ts';
import { needs } from '../helpers/needs.ts';
import { eventually, skills, skillText } from '../helpers/world.ts';

/** A machine with `pdf` placed and mounted, and not yet read. */
async function mounted(t, method) {
  const machine = await createMachine(t);
  const { world } = machine;
  const { project } = await world.project(skills('pdf'));
  await world.ok(project, 'place');
  await machine.ok(`mount --method ${method}`);
  const readSkill = () => machine.sh('cat "$1"', join(project, '.claude/skills/pdf/SKILL.md'));
  return {
    ...machine,
    project,
    readSkill,
    async isLoud(cause, options) {
      const results = ['status', 'place', 'doctor'].map((command) => world.run(project, command, options));
      for (const { status, stdout, stderr } of await Promise.all(results)) {
        assert.equal(status, 1);
        assert.match(stdout + stderr, cause);
        assert.match(stdout + stderr, /run: skillmount mount/);
      }
    },
    async isWell() {
      await eventually(async () => (await readSkill()).stdout === skillText('pdf'), 'the skill can be read');
      await world.ok(project, 'status');
      assert.equal(machine.mounts().length, 1);
    },
  };
}

for (const method of ['davfs2', 'rclone']) {
  const helper = method === 'rclone' ? /rclone mount/ : /mount\.davfs/;

  describe(method, { ...needs(...METHOD_NEEDS[method]), concurrency: 2 }, () => {
    test('a share that is down is loud, and the same mount works once it is back', async (t) => {
      const machine = await mounted(t, method);
      const helperOf = async () => (await machine.processes()).find((line) => helper.test(line));
      const before = await helperOf();

      await machine.signal(/ serve /);
      await machine.isLoud(/is dead: cannot reach the share at http:\/\/127.0.0.1:4918/);
      assert.doesNotMatch((await machine.run('doctor')).stdout, /^server +ok|placed and intact/m);
      // davfs2 now remembers a failure. rclone would retry for seconds instead.
      if (method === 'davfs2') assert.notEqual((await machine.readSkill()).status, 0);
      const server = await machine.world.serve(['--listen', '127.0.0.1:4918']);
      await machine.isWell();

      await machine.signal(/^\d+ \S+node .* serve /, 'TERM');
      await server.done;
      assert.equal((await machine.json('mount')).changed, true);
      await machine.isWell();
      assert.equal(await helperOf(), before);
    });

    test('a rotated token is loud, and mount mends it', async (t) => {
      const machine = await mounted(t, method);
      assert.match((await machine.ok('token --rotate')).stderr, /keeps the old token/);
      await eventually(async () => (await machine.world.run(machine.project, 'status')).status === 1);
      await machine.isLoud(/refuses the token/);
      await machine.ok('mount');
      await machine.isWell();
    });

    test('a killed helper is loud, and mount mends it', async (t) => {
      const machine = await mounted(t, method);
      await machine.signal(helper);
      await machine.isLoud(new RegExp(`${method} is no longer running`));
      await machine.ok('mount');
      await machine.isWell();
    });

    test('a stuck helper hangs no command, and unmount gets rid of it', async (t) => {
      const machine = await mounted(t, method);
      await machine.signal(helper, 'STOP');
      await machine.isLoud(new RegExp(`${method} does not answer`), { env: { SKILLMOUNT_TIMEOUT: '3' } });
      await machine.ok('unmount');
      assert.equal((await machine.readSkill()).stdout, skillText('pdf'));
    });
  });
}

test('a bind of a deleted store is loud, and mount mends it', needs(...METHOD_NEEDS.bind), async (t) => {
  const machine = await mounted(t, 'bind');
  removeTree(join(machine.home, 'store'));
  await machine.isLoud(/a cache that has since been deleted/);
  assert.match((await machine.ok('mount')).stderr, /the cache lacks the skills of .*project/);
  await machine.world.ok(machine.project, 'place');
  await machine.isWell();
});

test('after a reboot links work unmounted, and mount does the same again', needs(...METHOD_NEEDS.rclone), async (t) => {
  const machine = await mounted(t, 'rclone');
  await machine.signal(/rclone mount/);
  await machine.signal(/ serve /);
  await machine.out('umount "$1"', machine.mountPoint);
  assert.equal((await machine.readSkill()).stdout, skillText('pdf'));
  await machine.world.ok(machine.project, 'status');
  assert.equal((await machine.json('mount')).method, 'rclone');
  await machine.isWell();
});

test(
  'a mount whose record and token are gone is loud, and mount mends it',
  needs(...METHOD_NEEDS.rclone),
  async (t) => {
    const machine = await mounted(t, 'rclone');
    removeTree(join(machine.home, 'mount.json'));
    await machine.ok('token --rotate');
    // rclone remembers a listing for a second.
    await eventually(async () => (await machine.run('doctor')).stdout.includes('is dead'));
    await machine.isLoud(/rclone cannot read its share/);
    await machine.ok('mount');
    await machine.isWell();
  },
);

test('a mount that outlives its home is loud, and unmount takes it away', needs(...METHOD_NEEDS.rclone), async (t) => {
  const machine = await mounted(t, 'rclone');
  await machine.sh('rm -rf "$1"', machine.home);
  await eventually(async () => (await machine.run('doctor')).stdout.includes('is dead'));
  await machine.isLoud(/rclone cannot read its share/);
  assert.equal((await machine.json('unmount')).method, 'rclone');
  await machine.world.ok(machine.project, 'place');
  assert.equal((await machine.readSkill()).stdout, skillText('pdf'));
});
