// Homes in awkward places: inside a checkout, restored from a backup, on an overlay, or browsed with a file manager.

import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { existsSync, lstatSync, readdirSync, renameSync, rmSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { test } from 'node:test';
import { dropLeases } from '../../machine/mount/leases.ts';
import { needs } from '../helpers/needs.ts';
import { cacheSet } from '../helpers/store.ts';
import { BIN, createWorld, read, skills, skillText, write } from '../helpers/world.ts';
import { edit, filesIn, hex, replace } from './damage.ts';

const PDF = '.claude/skills/pdf/SKILL.md';
const MOUNTS = needs('root', 'namespaces');

async function placed(t, envOf = () => ({})) {
  const world = createWorld(t);
  const { project, upstream } = await world.project();
  Object.assign(world.env, envOf(project, world));
  const set = hex((await world.json(project, 'place')).set);
  return { world, project, upstream, set };
}

/** Runs a script in a mount namespace of its own, with `skillmount` defined. */
async function withMounts(world, cwd, script) {
  const prelude = `skillmount() { '${process.execPath}' '${BIN}' "$@"; }`;
  const { status, stdout, stderr } = await world.start('unshare', ['-m', 'sh', '-ec', `${prelude}\n${script}`], { cwd })
    .done;
  assert.equal(status, 0, stdout + stderr);
  return stdout;
}

const setAside = (world) => filesIn(join(world.home, 'store/set-aside')).map((file) => read(file));

for (const [what, folder, theirs] of [
  ['a folder of its own', 'ci/cache', {}],
  ["a folder with the user's files", 'tools', { 'tools/build.sh': '' }],
  ["a folder with the user's .gitignore", 'to[o]ls', { 'to[o]ls/.gitignore': '*.o' }],
  ['a folder whose .gitignore is a link', 'tools', { notes: 'mine', 'tools/.gitignore': { link: '../notes' } }],
  ['the root', '', {}],
]) {
  test(`git sees nothing of a home in the checkout, and all else beside it: ${what}`, async (t) => {
    const world = createWorld(t);
    const { project } = await world.project();
    world.commit(project, theirs);
    world.env.SKILLMOUNT_HOME = join(project, folder);
    for (const command of ['token', 'place']) {
      await world.ok(project, command);
      assert.equal(world.changes(project), '');
    }
    await world.serve();
    write(project, { [join(folder, 'new')]: '' });
    assert.equal(world.changes(project), `?? ${join(folder, 'new')}`);
  });
}

test('a home from before it hid itself is hidden by the next placement', async (t) => {
  const { world, project } = await placed(t, (project) => ({ SKILLMOUNT_HOME: join(project, 'cache') }));
  rmSync(join(project, 'cache/.gitignore'));
  await world.ok(project, 'place');
  assert.equal(world.changes(project), '');
});

test('git sees nothing of a mount point in the checkout, mounted or not', MOUNTS, async (t) => {
  const { world, project } = await placed(t, (project) => ({ SKILLMOUNT_MOUNT_POINT: join(project, 'm') }));
  assert.equal(world.changes(project), '');
  const script = 'skillmount mount --method bind >&2; ls m; git status --porcelain';
  assert.equal(await withMounts(world, project, script), 'index\nsets\nskills\n');
});

for (const where of ['home/mnt', 'user/skills']) {
  test(`a backup that followed links is noticed and mended, and an edit in it is kept: ${where}`, async (t) => {
    const envOf = (_, world) => ({ SKILLMOUNT_MOUNT_POINT: world.path(where) });
    const { world, project, upstream } = await placed(t, envOf);
    for (const folder of [world.user, world.home]) {
      execFileSync('cp', ['-rL', folder, `${folder}.copy`]);
      renameSync(folder, `${folder}.old`);
      renameSync(`${folder}.copy`, folder);
    }
    edit(join(project, PDF), 'edited');
    for (const command of ['status', 'doctor']) {
      const { status, stdout, stderr } = await world.run(project, command);
      assert.equal(status, 1);
      assert.match(stdout + stderr, /is a copy of the cache.*skillmount place/s);
    }
    assert.deepEqual((await world.json(project, 'gc --older-than 0')).sets, []);

    world.commit(upstream, skills('xlsx'));
    await world.ok(project, 'add acme/skills --skill xlsx');
    world.commit(project);
    await world.ok(project, 'place');
    assert.deepEqual(readdirSync(join(project, '.claude/skills')), ['docx', 'pdf', 'xlsx']);
    assert.equal(read(project, PDF), skillText('pdf'));
    assert.ok(setAside(world).includes('edited'));
    for (const command of ['status', 'doctor', 'verify']) await world.ok(project, command);
  });
}

test('a cache that was copied to the mount point on purpose is left alone', async (t) => {
  const { world, project } = await placed(t);
  execFileSync('cp', ['-r', world.store, world.path('baked')]);
  t.after(() => dropLeases({ home: world.home, mountPoint: world.path('baked') }, []));
  await world.ok(project, 'place', { env: { SKILLMOUNT_MOUNT_POINT: world.path('baked') } });
  assert.ok(lstatSync(world.path('baked/sets')).isDirectory());
});

/** Makes the home the lower layer. With the upper on another file system, `xino` sets the top bits of inode numbers. */
const OVERLAY = `
  mkdir ../top; mount -t tmpfs top ../top; mkdir ../top/upper ../top/work
  mount -t overlay -o "lowerdir=$SKILLMOUNT_HOME,upperdir=$PWD/../top/upper,workdir=$PWD/../top/work,xino=on,redirect_dir=off" overlay "$SKILLMOUNT_HOME"`;

test("repair and gc work on an overlay's lower layer", MOUNTS, async (t) => {
  const { world, project, set } = await placed(t);
  await cacheSet(world.home, { old: { 'SKILL.md': skillText('old') } });
  edit(join(project, PDF), 'edited\n');
  execFileSync('cp', ['-r', write(world.path('mine'), { 'deep/notes': 'notes\n' }), join(world.store, 'sets', set)]);
  const script = `${OVERLAY}
    skillmount verify --repair >&2; skillmount gc --older-than 0 >&2; skillmount verify >&2
    ls "$SKILLMOUNT_HOME/store/v1/sets"; cat ${PDF}
    find "$SKILLMOUNT_HOME/store/set-aside" -type f -exec cat {} + | sort -u`;
  assert.equal(await withMounts(world, project, script), `${set}\n${skillText('pdf')}edited\nnotes\n`);
});

test('inode numbers above 2^53 neither condemn intact files nor confuse gc', MOUNTS, async (t) => {
  const world = createWorld(t);
  const files = Object.fromEntries(Array.from({ length: 50 }, (_, at) => [`file-${at}`, 'x'.repeat(at)]));
  const { set } = await cacheSet(world.home, { many: files });
  const { bytes } = await world.json(world.dir, 'gc --dry-run --older-than 0');
  const script = `${OVERLAY}
    stat -c %i "$SKILLMOUNT_HOME/store/v1/sets/${set}/many/file-1"
    skillmount verify >&2; skillmount gc --dry-run --older-than 0 --json`;
  const [inode, result] = (await withMounts(world, world.user, script)).split(/\n(.*)/s);
  assert.ok(BigInt(inode) > 2n ** 53n, inode);
  assert.equal(JSON.parse(result).bytes, bytes);
});

test("a file manager's litter is no damage anywhere, unless the skill ships that file", async (t) => {
  const { world, project, set } = await placed(t);
  const shipped = await cacheSet(world.home, { icons: { 'SKILL.md': skillText('icons'), 'Thumbs.db': 'shipped' } });
  for (const folder of new Set([...filesIn(world.home).map(dirname), join(world.store, 'sets', set), world.store])) {
    for (const name of ['.DS_Store', '._SKILL.md', 'desktop.ini']) {
      for (const at of [folder, dirname(folder)]) if (at !== world.dir) replace(join(at, name), 'litter');
    }
  }
  for (const command of ['verify', 'status', 'doctor', 'place', 'list', 'gc']) {
    assert.equal((await world.ok(project, command)).stderr, '', command);
  }
  assert.ok(!existsSync(join(world.home, 'store/set-aside')));

  edit(join(world.store, 'sets', shipped.set, 'icons/Thumbs.db'), 'edited');
  assert.match((await world.run(project, 'verify')).stdout, /changed .*icons\/Thumbs\.db/);
});

test('gc clears the temporary files that dead processes left in the home', async (t) => {
  const { world, project } = await placed(t);
  const script = "import { ownedName } from './support/owner.ts'; console.log(ownedName())";
  const name = execFileSync(process.execPath, ['--import', 'tsx', '--input-type=module', '-e', script]);
  const left = ['', 'worktrees'].map((folder) => join(folder, `.skillmount-tmp.${name}`.trim()));
  write(world.home, Object.fromEntries(left.map((path) => [path, 'half'])));
  await world.ok(project, 'gc');
  assert.deepEqual(
    left.filter((path) => existsSync(join(world.home, path))),
    [],
  );
});
