import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { appendFileSync, chmodSync, existsSync, readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { exportFolder } from '../../cache/export/target.ts';
import { needs } from '../helpers/needs.ts';
import { startRegistry } from '../helpers/registry.ts';
import { cacheSet } from '../helpers/store.ts';
import { BIN, createWorld, read, skills, skillText, write } from '../helpers/world.ts';

const DEEP = `${'long-name/'.repeat(28)}file`;
const SKILLS = {
  pdf: { 'SKILL.md': skillText('pdf'), 'scripts/run.sh': { executable: '#!/bin/sh\n' }, empty: '' },
  docx: { 'SKILL.md': skillText('docx'), '表 #1 100%.md': 'wide', [DEEP]: 'deep' },
};
const EXPECTED = {
  'docx/SKILL.md': `644 ${skillText('docx')}`,
  'docx/表 #1 100%.md': '644 wide',
  [`docx/${DEEP}`]: '644 deep',
  'pdf/SKILL.md': `644 ${skillText('pdf')}`,
  'pdf/empty': '644 ',
  'pdf/scripts/run.sh': '755 #!/bin/sh\n',
};

function filesIn(folder) {
  const files = readdirSync(folder, { recursive: true }).flatMap((path) => {
    const stats = statSync(join(folder, path));
    if (stats.isFile()) return [[path, `${(stats.mode & 0o777).toString(8)} ${read(folder, path)}`]];
    assert.equal(stats.mode & 0o777, 0o755);
    return [];
  });
  return Object.fromEntries(files);
}

async function setUp(t) {
  const world = createWorld(t);
  const { set } = await cacheSet(world.home, SKILLS);
  const args = (format, target) => `export --set ${set} --format ${format} ${target}`;
  const tool = async (program, ...words) => {
    const { status, stdout, stderr } = await world.start(program, words).done;
    assert.equal(status, 0, stderr);
    return stdout;
  };
  return { world, set, args, tool };
}

test('a folder gets real copies, may be exported to again, and is never overwritten', async (t) => {
  const { world, args } = await setUp(t);
  const out = world.path('new/out');
  await world.ok(world.dir, args('dir', out));
  assert.deepEqual(filesIn(out), EXPECTED);
  assert.equal(statSync(join(out, 'pdf/SKILL.md')).nlink, 1);

  write(out, { docx: null, '.skillmount-export-killed/half': 'x' });
  await world.ok(world.dir, args('dir', out));
  assert.deepEqual(filesIn(out), EXPECTED);

  for (const files of [{ 'notes.txt': 'mine' }, { 'notes.txt': null, 'pdf/SKILL.md': 'edited' }]) {
    const before = filesIn(write(out, files));
    await world.fails(world.dir, args('dir', out), /already holds something other/);
    assert.deepEqual(filesIn(out), before);
  }
});

test('a tar unpacks to the same files, from a file, compressed or piped', needs('tar'), async (t) => {
  const { world, args, tool } = await setUp(t);
  for (const name of ['set.tar', 'set.tar.gz']) {
    await world.ok(world.dir, args('tar', name));
    await tool('tar', name.endsWith('gz') ? '-xzpf' : '-xpf', name, '-C', write(world.path(`${name}.d`), {}));
    assert.deepEqual(filesIn(world.path(`${name}.d`)), EXPECTED);
  }
  const { stdout } = spawnSync(process.execPath, [BIN, ...args('tar', '-').split(' ')], { env: world.env });
  assert.deepEqual(stdout, readFileSync(world.path('set.tar')));

  write(world.dir, { 'mine.tar': 'mine' });
  await world.fails(world.dir, args('tar', 'mine.tar'), /already holds/);
  assert.equal(read(world.dir, 'mine.tar'), 'mine');
  await world.fails(world.dir, args('oci', '-'), /cannot be streamed/, { status: 2 });
});

test("an image's digest depends on the set and the architecture alone", async (t) => {
  const { world, args } = await setUp(t);
  const { image } = await world.json(world.dir, args('oci', 'image'), { env: { TZ: 'Asia/Tokyo' } });
  // Whoever pins an image by digest relies on this never changing, on any machine.
  assert.equal(image, 'sha256:e7bf5239d3d4a7699dcad1904c49c759d7ef699f581f487889853fc5f85b4091');
  assert.notEqual((await world.json(world.dir, `${args('oci', 'arm')} --arch arm64`)).image, image);
});

test(
  'an image keeps its digest and modes through a registry',
  needs('docker-registry', 'skopeo', 'umoci'),
  async (t) => {
    const { world, set, args, tool } = await setUp(t);
    const { image } = await world.json(world.dir, args('oci', 'image'));
    const { host: address } = await startRegistry(world);

    const copy = ['--insecure-policy', 'copy', '--src-tls-verify=false', '--dest-tls-verify=false'];
    await tool('skopeo', ...copy, 'oci:image', `docker://${address}/skills:v1`);
    const pushed = JSON.parse(await tool('skopeo', 'inspect', '--tls-verify=false', `docker://${address}/skills:v1`));
    assert.deepEqual([pushed.Digest, pushed.Labels], [image, { 'skillmount.set': `sha256:${set}` }]);
    await tool('skopeo', ...copy, `docker://${address}/skills@${image}`, 'oci:pulled:latest');
    await tool('umoci', 'unpack', '--rootless', '--image', 'pulled', 'bundle');
    assert.deepEqual(filesIn(world.path('bundle/rootfs')), EXPECTED);
  },
);

test("the default is the placed pins without the layers, and before that the base's", async (t) => {
  const world = createWorld(t);
  const { project } = await world.project(skills('pdf'));
  const exported = async (name, flags = '') => {
    await world.ok(project, `export --format dir ../${name}${flags}`);
    return readdirSync(world.path(name));
  };
  assert.deepEqual(await exported('before'), ['pdf']);
  await world.ok(project, `place --skills-from ${write(world.path('layer'), { 'mine/SKILL.md': skillText('mine') })}`);
  assert.deepEqual(await exported('placed'), ['pdf']);
  const { stderr } = await world.ok(project, 'export --format dir ../placed');
  assert.deepEqual(await exported('whole', /left out .*mine.*( --set \S+)/.exec(stderr)[1]), ['mine', 'pdf']);
  assert.deepEqual(await exported('base', ' --base main'), ['pdf']);
  await world.fails(project, 'export --format dir .claude/skills/copy', /leads into skillmount's cache/);

  chmodSync(join(project, '.claude/skills/pdf/SKILL.md'), 0o644);
  appendFileSync(join(project, '.claude/skills/pdf/SKILL.md'), 'edited');
  await world.fails(project, 'export --format tar ../damaged.tar', /pdf is damaged/);
  assert.ok(!existsSync(world.path('damaged.tar')));
});

test('an export that fails half way leaves no folder', async (t) => {
  const world = createWorld(t);
  const fill = async (folder) => {
    write(folder, { 'pdf/SKILL.md': 'half' });
    throw new Error('disk full');
  };
  await assert.rejects(exportFolder(world.path('out'), fill), /disk full/);
  assert.deepEqual(readdirSync(world.dir), ['user']);
});

test('a full target, a closed pipe, a strict umask and an unknown architecture', {
  skip: !existsSync('/dev/full'),
}, async (t) => {
  const world = createWorld(t);
  const { set } = await cacheSet(world.home, { pdf: { 'SKILL.md': skillText('pdf'), big: 'x'.repeat(500_000) } });
  const sh = (script) => world.start('sh', ['-c', script, 'sh', process.execPath, BIN, 'export', '--set', set]).done;
  assert.match(
    (await sh('"$@" --format tar - > /dev/full')).stderr,
    /cannot write the tar: ENOSPC.*\nhint: free some space there/,
  );
  assert.equal((await sh('"$@" --format tar - | head -c 10')).stderr, '');
  assert.equal((await sh('umask 077; "$@" --format dir out >/dev/null && stat -c %a out')).stdout, '755\n');
  assert.match((await sh('"$@" --format oci --arch bogus image')).stderr, /one of: amd64, arm64/);
});
