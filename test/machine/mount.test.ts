// Real mounts of our own cache and share, by every method that Linux has.
import assert from 'node:assert/strict';
import { createHash } from 'node:crypto';
import { existsSync, readdirSync, statSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { describe, test } from 'node:test';
import { createMachine, METHOD_NEEDS } from '../helpers/mounts.ts';
import { needs } from '../helpers/needs.ts';
import { cacheSet } from '../helpers/store.ts';
import { eventually, read, skills, skillText, write } from '../helpers/world.ts';

const FILES = {
  'SKILL.md': skillText('pdf'),
  'a b#c%20d&amp;e+f?.txt': 'signs',
  '100% #1 & more?/中文 名字.md': '你好',
  empty: '',
  'large.bin': Buffer.from(Array.from({ length: 1_500_000 }, (_, at) => (at * at + (at >> 9)) % 251)),
};

for (const method of ['bind', 'davfs2', 'rclone']) {
  describe(method, { ...needs(...METHOD_NEEDS[method]), concurrency: 2 }, () => {
    test('shows the same bytes, runs scripts and refuses writes, and the link outlives it', async (t) => {
      const machine = await createMachine(t);
      const script = { executable: '#!/bin/sh\ncat "$(dirname "$0")/../../docx/SKILL.md"\n' };
      const { world } = machine;
      const files = Object.entries({ ...FILES, 'scripts/run.sh': script });
      const pdf = Object.fromEntries(files.map(([path, content]) => [`skills/pdf/${path}`, content]));
      const { project } = await world.project({ ...pdf, ...skills('docx') });
      await world.ok(project, 'place');
      symlinkSync(join(project, '.claude/skills'), world.path('link'));

      const url = method === 'bind' ? {} : { url: 'http://127.0.0.1:4918' };
      const mounted = { mountPoint: machine.mountPoint, method, ...url, local: true };
      assert.deepEqual(await machine.json(`mount --method ${method}`), { ...mounted, changed: true });
      assert.deepEqual(await machine.json('mount'), { ...mounted, changed: false });
      assert.equal(machine.mounts().length, 1);

      assert.equal(await machine.out('ls link/'), 'docx\npdf\n');
      const listed = await machine.out('cd link/pdf && find . -type f ! -name run.sh -exec sha256sum {} +');
      const hashes = Object.entries(FILES).map(
        ([path, content]) => `${createHash('sha256').update(content).digest('hex')}  ./${path}`,
      );
      assert.deepEqual(listed.trim().split('\n').sort(), hashes.sort());
      assert.equal(await machine.out('link/pdf/scripts/run.sh'), skillText('docx'));
      for (const change of [
        'echo x >> link/pdf/SKILL.md',
        'touch link/new',
        'chmod u+w link/pdf',
        'rm link/pdf/empty',
      ]) {
        assert.match((await machine.sh(change)).stderr, /Read-only file system/, change);
      }

      const layer = write(world.path('layer'), { 'xlsx/SKILL.md': skillText('xlsx') });
      await world.ok(project, ['place', '--skills-from', layer]);
      assert.equal(await machine.out('cat link/xlsx/SKILL.md'), skillText('xlsx'));

      assert.equal((await machine.json('unmount')).method, method);
      assert.deepEqual(machine.mounts(), []);
      assert.equal(await machine.out('link/pdf/scripts/run.sh'), skillText('docx'));
      assert.equal((await machine.json('unmount')).method, 'none');
      await eventually(async () => !/ serve |davfs|rclone/.test(String(await machine.processes())), 'all has ended');
    });

    test('works for a user who is not root, and leaves nothing of root in the home', needs('sudo'), async (t) => {
      const machine = await createMachine(t);
      const { set } = await cacheSet(machine.home, { pdf: { 'run.sh': { executable: '#!/bin/sh\necho ran\n' } } });
      // rclone gets no right at all, and the others none beyond these two programs.
      const tools = (await machine.out('command -v mount; command -v umount')).trim().replace('\n', ', ');
      const user = await machine.user(`ALL=(root) NOPASSWD: ${method === 'rclone' ? '!ALL' : tools}`);

      await user.ok(`mount --method ${method}`);
      assert.equal(machine.mounts().length, 1);
      assert.equal(await user.out('"$1"', join(machine.mountPoint, 'sets', set, 'pdf/run.sh')), 'ran\n');
      for (const name of readdirSync(machine.home)) assert.notEqual(statSync(join(machine.home, name)).uid, 0, name);
      await user.ok('unmount');
      assert.deepEqual(machine.mounts(), []);
    });

    if (method === 'bind') return;

    test('keeps the token out of argument lists and mount tables, and removes its copies', async (t) => {
      const machine = await createMachine(t);
      const { home } = machine;
      await machine.ok(`mount --method ${method}`);
      const token = read(home, 'token').trim();
      const copies = async () => (await machine.out('grep -rl "$1" "$2"', token, home)).trim().split('\n');

      const visible = `${await machine.processes()}${await machine.out('cat /proc/self/mountinfo; cat /run/mount/* || :')}`;
      assert.match(visible, /127\.0\.0\.1:4918/);
      assert.ok(!visible.includes(token));
      assert.ok(existsSync(join(home, 'mount.json')));
      for (const file of await copies()) assert.equal(statSync(file).mode & 0o777, 0o600, file);
      await machine.ok('unmount');
      assert.deepEqual(await copies(), [join(home, 'token')]);
    });
  });
}

test('another method replaces the mount, even while a shell is inside', needs(...METHOD_NEEDS.all), async (t) => {
  const machine = await createMachine(t);
  for (const method of ['davfs2', 'rclone', 'davfs2', 'bind']) {
    await machine.ok(`mount --method ${method}`);
    assert.equal(machine.mounts().length, 1);
    assert.match(machine.mounts()[0], { davfs2: / fuse /, rclone: / fuse\.rclone /, bind: /^(?!.* fuse)/ }[method]);
    await machine.out('cd "$1"; sleep 600 >/dev/null 2>&1 &', machine.mountPoint);
  }
  assert.doesNotMatch(String(await machine.processes()), / serve /);
  await machine.ok('unmount');
  assert.deepEqual(machine.mounts(), []);
});

test('mounts that start at once make one mount', needs(...METHOD_NEEDS.bind), async (t) => {
  const machine = await createMachine(t);
  const results = await Promise.all([1, 2, 3, 4].map(() => machine.json('mount')));
  assert.equal(results.filter(({ changed }) => changed).length, 1);
  assert.equal(machine.mounts().length, 1);
});

test('the mount point may be a link to a folder', needs(...METHOD_NEEDS.all), async (t) => {
  const machine = await createMachine(t);
  const { world } = machine;
  write(world.dir, { short: { link: write(world.path('disk/mnt'), {}) } });
  world.env.SKILLMOUNT_MOUNT_POINT = world.path('short');
  for (const method of ['bind', 'davfs2', 'rclone']) {
    await machine.ok(`mount --method ${method}`);
    assert.equal((await machine.json('mount')).changed, false);
    assert.equal(machine.mounts().length, 1);
  }
  await machine.ok('unmount');
  assert.deepEqual(machine.mounts(), []);
});
