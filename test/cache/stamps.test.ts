import assert from 'node:assert/strict';
import { chmodSync, readdirSync, statSync, utimesSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { needs } from '../helpers/needs.ts';
import { createWorld, eventually, read, skillText, write } from '../helpers/world.ts';
import { edit, hex, replace } from './damage.ts';

const FILES = { 'skills/pdf/SKILL.md': skillText('pdf'), 'skills/pdf/notes/a.md': 'right' };

/** A placed project whose set is no longer hashed. */
async function stamped(t) {
  const world = createWorld(t);
  const { project } = await world.project(FILES);
  const folder = join(world.store, 'sets', hex((await world.json(project, 'place')).set));
  const file = join(folder, 'pdf/notes/a.md');
  const skips = async (command = 'place', options = {}) =>
    /unchanged since it was hashed/.test((await world.ok(project, `--verbose ${command}`, options)).stderr);
  // Whole seconds, so that a test can put the mtime back exactly.
  utimesSync(file, 1000, 1000);
  await eventually(skips);
  /** Runs Node with `code` first, as a stand-in for what a test cannot do to a disk or a kernel. */
  const patched = (code) => {
    write(world.dir, { 'patch.cjs': `const fs = require('fs'), real = { ...fs }; ${code}` });
    return { env: { NODE_OPTIONS: `-r ${world.path('patch.cjs')}` } };
  };
  return { world, project, folder, file, skips, patched };
}

const FROZEN_CTIME = `fs.lstatSync = (...args) => {
  const stats = real.lstatSync(...args);
  return stats && Object.assign(stats, { ctimeMs: String(args[0]).includes('/store/tmp/') ? NOW : 5 });
};`;

test('every change to a stamped set is seen by status, and repaired by place', async (t) => {
  const { world, project, folder, file, skips } = await stamped(t);
  const changes = {
    'has changed': () => {
      edit(file, 'wrong');
      utimesSync(file, 1000, 1000);
      assert.equal(statSync(file).mtimeMs, 1_000_000);
    },
    'b.md does not belong': () => replace(join(folder, 'pdf/notes/b.md'), 'more'),
    'other does not belong': () => replace(join(folder, 'other'), 'more'),
    'is missing': () => replace(file, null),
    'wrong mode': () => chmodSync(file, 0o644),
    'notes does not belong': () => replace(join(folder, 'pdf/notes'), { link: world.dir }),
  };
  for (const [message, change] of Object.entries(changes)) {
    await eventually(() => skips('status'));
    change();

    assert.match((await world.run(project, 'status')).stdout, new RegExp(`the set is damaged: .*${message}`));
    await world.ok(project, 'place');
    assert.equal(read(project, '.claude/skills/pdf/notes/a.md'), 'right');
    assert.deepEqual(readdirSync(join(folder, 'pdf/notes')), ['a.md']);
  }
});

test('a file that changed in the tick when it was hashed is hashed again', async (t) => {
  const { world, project, file, patched } = await stamped(t);
  const sameTick = patched(`const NOW = 5; ${FROZEN_CTIME}`);
  await world.ok(project, 'place', sameTick);
  edit(file, 'wrong');

  await world.ok(project, 'place', sameTick);

  assert.equal(read(file), 'right');
});

test('fetch and verify hash every byte, and place stops trusting a stamp that verify has disproved', async (t) => {
  const { world, project, file, skips, patched } = await stamped(t);
  const failingDisk = patched(`const NOW = 6; ${FROZEN_CTIME}`);
  const rot = async () => {
    await eventually(() => skips('place', failingDisk));
    edit(file, 'wrong');
    assert.ok(await skips('place', failingDisk));
  };

  await rot();
  await world.ok(project, 'fetch', failingDisk);
  assert.equal(read(file), 'right');

  await rot();
  assert.equal((await world.run(project, 'verify', failingDisk)).status, 1);
  await world.ok(project, 'place', failingDisk);
  assert.equal(read(file), 'right');
});

test('a stamp counts only in its own boot, and only on a local file system', async (t) => {
  const { skips, patched } = await stamped(t);
  assert.equal(await skips('place', patched('fs.statfsSync = () => ({ type: 0x6969 });')), false);
  assert.ok(await skips());
  const rebooted = `fs.readFileSync = (...args) => String(args[0]).endsWith('boot_id') ? 'other' : real.readFileSync(...args);`;
  assert.equal(await skips('place', patched(rebooted)), false);
});

test('a command under exec can neither read nor write the stamps', needs('bwrap', 'namespaces'), async (t) => {
  const { world, project } = await stamped(t);
  const memos = join(world.home, 'parsed');
  const before = readdirSync(memos);
  assert.ok(before.some((name) => read(memos, name).includes('"stamp"')));

  const script = `echo ran; ls ${memos}; mkdir -p ${memos}; touch ${memos}/planted; true`;
  const { stdout } = await world.ok(project, ['exec', '--', 'sh', '-c', script]);

  assert.equal(stdout, 'ran\n');
  assert.deepEqual(readdirSync(memos), before);
});

test('place --all checks a set once, however many worktrees have it, and still sees an edit', async (t) => {
  const { world, project, file } = await stamped(t);
  for (const name of ['second', 'third']) await world.ok(world.worktree(project, name), 'place');

  const { stderr } = await world.ok(project, '--verbose place --all');
  assert.equal(stderr.match(/unchanged since it was hashed/g).length, 1);

  edit(file, 'wrong');
  await world.ok(project, 'place --all');
  assert.equal(read(world.path('third'), '.claude/skills/pdf/notes/a.md'), 'right');
});
