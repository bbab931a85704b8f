import assert from 'node:assert/strict';
import { existsSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { describe, test } from 'node:test';
import { createMachine, METHOD_NEEDS, withTools } from '../helpers/mounts.ts';
import { needs, tool } from '../helpers/needs.ts';
import { cacheSet } from '../helpers/store.ts';
import { write } from '../helpers/world.ts';

describe('mount refuses', { ...needs(...METHOD_NEEDS.all, 'sudo'), concurrency: 2 }, () => {
  /** No mount, no share, and no file that claims there is one. */
  async function assertUntouched(machine) {
    assert.deepEqual(machine.mounts(), []);
    assert.doesNotMatch(String(await machine.processes()), / serve /);
    for (const name of ['mount.json', 'davfs2.conf']) assert.ok(!existsSync(join(machine.home, name)), name);
  }

  test('a wrong call', async (t) => {
    const machine = await createMachine(t);
    for (const [args, message] of [
      ['--method webdav', /no method webdav\nhint: choose from: bind, davfs2, rclone/],
      ['--url http://127.0.0.1:1', /add --method davfs2/],
      ['--method rclone --url skills.example', /not a URL/],
      ['--method rclone --url unix:/share.sock', /cannot mount a Unix socket/],
      ['--method rclone --listen ./share.sock', /cannot mount a Unix socket/],
      ['--method rclone --listen 127.0.0.1:1 --url http://127.0.0.1:1', /pass one of them/],
    ]) {
      await machine.fails(`mount ${args}`, message, { status: 2 });
    }
    await assertUntouched(machine);
  });

  test('to cover or unmount a mount of someone else', async (t) => {
    const machine = await createMachine(t);
    await machine.out('mkdir -p "$1" && mount -t tmpfs theirs "$1"', machine.mountPoint);
    for (const command of ['mount', 'unmount'])
      await machine.fails(command, /\(tmpfs, theirs\) that skillmount did not/);
    assert.equal(machine.mounts().length, 1);
    assert.equal(await machine.out('ls -A "$1"', machine.mountPoint), '');
  });

  test('to unmount a WebDAV mount that another home made', async (t) => {
    const machine = await createMachine(t);
    await machine.ok('mount --method rclone');
    const env = { SKILLMOUNT_HOME: machine.world.path('other'), SKILLMOUNT_MOUNT_POINT: machine.mountPoint };
    for (const command of ['mount', 'unmount']) await machine.fails(command, /did not make/, { env });
    assert.equal(machine.mounts().length, 1);
  });

  test('to hide files', async (t) => {
    const machine = await createMachine(t);
    write(machine.mountPoint, { 'notes.txt': 'mine' });
    await machine.fails('mount', /would hide .*notes\.txt/);
    assert.deepEqual(readdirSync(machine.mountPoint), ['notes.txt']);
    await assertUntouched(machine);
  });

  test('to lose track of its mount when the mount point changes', async (t) => {
    const machine = await createMachine(t);
    await machine.ok('mount --method rclone');
    const env = { SKILLMOUNT_MOUNT_POINT: machine.world.path('new/mnt') };
    await machine.fails('mount', /still mounted at the earlier mount point/, { env });
    await machine.ok('unmount');
    await machine.ok('mount', { env });
  });

  test('to lose track of a bind when the mount point changes, and names the links that stay behind', async (t) => {
    const machine = await createMachine(t);
    await machine.world.ok((await machine.world.project()).project, 'place');
    await machine.ok('mount');
    const env = { SKILLMOUNT_MOUNT_POINT: machine.world.path('new/mnt') };
    await machine.fails('unmount', /still mounted at the earlier mount point/, { env });
    await machine.ok('unmount');
    assert.match((await machine.ok('mount', { env })).stderr, /1 worktree do not go through .* place --all/);
  });

  test('to forget its share when a second one comes and goes', async (t) => {
    const machine = await createMachine(t);
    await machine.ok('mount --method rclone');
    await machine.world.serve();
    await machine.signal(/^\d+ \S+node .* serve --json/, 'TERM');
    assert.match((await machine.ok('doctor')).stdout, /the share answers at .*:4918/);
    await machine.ok('unmount');
    await assertUntouched(machine);
  });

  test("to act on root's cache under sudo, unless the home is named", async (t) => {
    const machine = await createMachine(t);
    await cacheSet(machine.home, { pdf: { 'SKILL.md': 'x' } });
    const user = await machine.user();
    const sudo = (args, ...env) =>
      user.sh(`sudo env HOME="$HOME" "$@" opt/node/bin/node opt/dist/cli/main.cjs ${args}`, ...env);
    for (const command of ['mount', 'unmount', 'service install']) {
      const { status, stderr } = await sudo(command);
      assert.equal(status, 2);
      assert.match(stderr, /root's cache, not yours\nhint: run it without sudo/);
    }
    const named = `SKILLMOUNT_HOME=${machine.home}`;
    assert.match((await sudo('mount --method davfs2', named)).stderr, /belongs to user 65534/);
    await assertUntouched(machine);

    assert.equal((await sudo('mount', named)).status, 0);
    assert.equal((await user.json('unmount')).method, 'bind');
  });

  test('to go on without the right, and gives a command that works', async (t) => {
    const machine = await createMachine(t);
    const user = await machine.user('ALL=(root) ALL');
    await user.fails('mount --method davfs2', /needs root: sudo: a password is required\n.*--method rclone/);
    const { stderr } = await user.fails('mount', /mount needs root.*\nhint: run this in a terminal/);
    await assertUntouched(machine);

    await machine.out(/run as root: (.*)/.exec(stderr)[1]);
    assert.equal((await user.json('mount')).changed, false);
    await user.fails('unmount', /run as root: umount/);
  });

  test('a mount point that the user cannot make, and gives a command that works', async (t) => {
    const machine = await createMachine(t);
    const user = await machine.user();
    await machine.out('mkdir -m 755 srv');
    const env = { SKILLMOUNT_MOUNT_POINT: machine.world.path('srv/mnt') };
    const { stderr } = await user.fails('mount', /cannot write to the mount point/, { env });
    await user.out(/hint: run: (.*)/.exec(stderr)[1]);
    await user.ok('mount', { env });
  });

  test('a method whose tool is missing, and keeps the mount that is there', async (t) => {
    const machine = await createMachine(t);
    await machine.ok('mount');
    await machine.out('touch absent && mount --bind absent "$1"', tool('mount.davfs'));
    await machine.fails('mount --method davfs2', /mount.davfs is not installed\nhint: run: sudo .* davfs2$/m);
    assert.equal(machine.mounts().length, 1);
  });

  test('a port that is taken, and names the flag', async (t) => {
    const machine = await createMachine(t);
    await machine.world.serve(['--listen', '127.0.0.1:4918'], {
      env: { SKILLMOUNT_HOME: machine.world.path('other') },
    });
    await machine.fails('mount --method rclone', /127.0.0.1:4918 is in use\nhint: .*--listen/);
    assert.match((await machine.json('mount --method rclone --listen 127.0.0.1:4919')).url, /:4919$/);
  });

  test('to leave anything behind when the client fails', async (t) => {
    const machine = await createMachine(t);
    const env = withTools(machine.world, { rclone: '#!/bin/sh\necho no fuse >&2; exit 1\n' });
    await machine.fails('mount --method rclone', /rclone failed: no fuse/, { env });
    await assertUntouched(machine);
  });

  test('to keep a bind that came out writable, as old versions of mount make it', async (t) => {
    const machine = await createMachine(t);
    const env = withTools(machine.world, { mount: `#!/bin/sh\nexec ${tool('mount')} --bind "$4" "$5"\n` });
    await machine.fails('mount', /is not read-only/, { env });
    await assertUntouched(machine);
  });
});
