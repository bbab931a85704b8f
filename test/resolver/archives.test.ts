import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { readdirSync, readFileSync } from 'node:fs';
import { test } from 'node:test';
import { gzipSync } from 'node:zlib';
import fc from 'fast-check';
import { Header } from 'tar';
import { createSpool } from '../../resolver/source/archive/spool.ts';
import { unpack } from '../../resolver/source/archive/unpack.ts';
import { readHeads } from '../../resolver/source/tree.ts';
import { SkillmountError } from '../../support/error.ts';
import { below, tarOf, tgzOf, zipOf } from '../helpers/web.ts';
import { createWorld, read, skillText, write } from '../helpers/world.ts';
import { bothFiles, cached, coldCache, entries, filesBelow, names, pins, setUp, VECTOR } from './pinned.ts';

const FORMATS = [zipOf, tarOf, tgzOf];
const MiB = 1024 * 1024;

/** What the extractor finds in these bytes, in the shape that the archive was made from. */
async function unpacked(world, bytes) {
  const spool = createSpool(write(world.path('scratch'), { archive: bytes }), 'archive');
  const files = await unpack(spool, world.path('scratch/archive'), 'archive');
  if (!files) return undefined;
  const contents = await readHeads(
    spool.tree(files),
    files.map(({ id }) => id),
    Number.POSITIVE_INFINITY,
  );
  const shape = {
    100644: (content) => content,
    100755: (executable) => ({ executable }),
    120000: (link) => ({ link: String(link) }),
  };
  return Object.fromEntries(files.map(({ path, mode, id }) => [path, shape[mode](contents.get(id))]));
}

const segment = fc.string({
  unit: fc.constantFrom('a', 'B', ' ', 'é', '技', '-', 'x'.repeat(60)),
  minLength: 1,
  maxLength: 4,
});
const path = fc.array(segment, { minLength: 1, maxLength: 4 }).map((parts) => `${parts.join('/')}.f`);
const content = fc
  .tuple(fc.uint8Array({ minLength: 1 }), fc.constantFrom(0, 1, 512, 70_000))
  .map(([bytes, size]) => Buffer.alloc(size, bytes));
const file = fc.oneof(
  content,
  content.map((executable) => ({ executable })),
  path.map((link) => ({ link })),
);
const archive = fc.dictionary(path, file, { minKeys: 1, maxKeys: 6, noNullPrototype: true });

test('every format gives back the names, bytes, executable bits and links that were packed', async (t) => {
  const world = createWorld(t);
  const property = fc.asyncProperty(archive, fc.constantFrom(...FORMATS), async (files, pack) => {
    assert.deepEqual(await unpacked(world, await pack(files)), files);
  });
  await fc.assert(property, { seed: 5, numRuns: 60 });
});

test('a damaged archive is read or refused with our own error, and writes nothing but numbered files', async (t) => {
  const world = createWorld(t);
  let refused = 0;
  const damage = fc.record({ at: fc.nat(), byte: fc.nat(255), cut: fc.boolean() });
  const property = fc.asyncProperty(
    archive,
    fc.constantFrom(...FORMATS),
    damage,
    async (files, pack, { at, byte, cut }) => {
      const bytes = await pack(files);
      bytes[at % bytes.length] = byte;
      await unpacked(world, cut ? bytes.subarray(0, at % bytes.length) : bytes).catch((error) => {
        assert.ok(error instanceof SkillmountError, error);
        refused++;
      });
    },
  );
  await fc.assert(property, { seed: 5, numRuns: 200 });
  assert.ok(refused > 60, `${refused} were refused`);
  for (const path of filesBelow(world.dir)) assert.match(path, /^(user\/|scratch\/(archive|spool-\w+\/\d+)$)/);
});

test('a zip whose content does not match its checksum, and a tar that is cut short, are refused', async (t) => {
  const world = createWorld(t);
  const zip = zipOf({ a: 'text' });
  zip[zip.lastIndexOf('PK\x01\x02') + 16] ^= 1;
  await assert.rejects(unpacked(world, zip), /a is damaged/);
  const tar = await tarOf({ a: 'x'.repeat(2000), b: 'b' });
  for (const length of [1024, 2560, 2600])
    await assert.rejects(unpacked(world, tar.subarray(0, length)), /cannot be unpacked/);
});

test('an archive has the digest of the same files in git, whatever packed it', async (t) => {
  const { world, project } = setUp(t);
  execFileSync('tar', ['-czf', world.path('system.tar.gz'), '.'], { cwd: write(world.path('files'), VECTOR.files) });
  const windows = Object.fromEntries(
    Object.entries(VECTOR.files).map(([path, value]) => [path.replaceAll('/', '\\'), value]),
  );
  write(world.dir, {
    'mac.skill': zipOf({ ...VECTOR.files, '__MACOSX/a/._SKILL.md': 'x', 'a/.DS_Store': 'x' }),
    'windows.zip': zipOf(windows),
    'hard.tgz': await tgzOf({
      'x.sh': VECTOR.files['a/scripts/x.sh'],
      ...VECTOR.files,
      'a/scripts/x.sh': { hardLink: 'x.sh' },
    }),
    'linked.zip': zipOf({
      'x.sh': VECTOR.files['a/scripts/x.sh'],
      ...VECTOR.files,
      'a/scripts/x.sh': { link: '../../x.sh' },
    }),
  });
  for (const name of ['system.tar.gz', 'mac.skill', 'windows.zip', 'hard.tgz', 'linked.zip']) {
    const { skills } = await world.json(project, `add ../${name} --no-place`);
    assert.deepEqual([skills[0].digest, skills[0].type], [VECTOR.digest, 'file'], name);
    world.git(project, 'clean', '-qfd');
  }
});

test('an archive in the repository is named without ./, and is read from the base commit', async (t) => {
  const { world, project } = setUp(t);
  write(project, { 'x.skill': zipOf(VECTOR.files) });
  await world.ok(project, 'add x.skill');
  assert.deepEqual(entries(project), [{ source: './x.skill', type: 'file', select: ['a'] }]);
  world.commit(project);
  write(project, { 'x.skill': zipOf({ 'a/SKILL.md': skillText('a', 'v2') }) });
  await world.ok(project, 'place', coldCache(world));
  assert.equal(read(project, '.claude/skills/a/scripts/x.sh'), '#!/bin/sh\n');
  await world.ok(project, 'update');
  assert.equal(read(cached(world, project, 'a'), 'SKILL.md'), skillText('a', 'v2'));
});

test('a path that leads outside refuses the archive, and a link that does is left out', async (t) => {
  const { world, project } = setUp(t);
  for (const pack of [zipOf, tgzOf]) {
    for (const path of ['a/../../escaped', world.path('escaped')]) {
      write(world.dir, { 'bad.zip': await pack({ ...VECTOR.files, [path]: 'x' }) });
      await world.fails(project, 'add ../bad.zip', /which leads outside it/);
    }
  }
  assert.deepEqual(bothFiles(project), [false, false]);
  assert.ok(!readdirSync(world.dir).includes('escaped'));

  const clash = below('b', { 'SKILL.md': skillText('b'), x: '', X: '' });
  write(world.dir, {
    'links.tgz': await tgzOf({ ...VECTOR.files, 'a/key': { link: `${world.user}/.gitconfig` }, ...clash }),
  });
  const { stderr } = await world.ok(project, 'add ../links.tgz --all');
  assert.match(stderr, /left out a\/key/);
  assert.match(stderr, /where case is ignored/);
  assert.deepEqual([names(project), pins(project).a.digest], [['a'], VECTOR.digest]);
});

test('a bomb is refused within a small heap, and leaves nothing behind', async (t) => {
  const { world, project } = setUp(t);
  const header = (path, size, type = 'File') => {
    const block = Buffer.alloc(512);
    new Header({ path, size, type, mode: 0o644 }).encode(block);
    return block;
  };
  // Concatenated gzip members are one stream, so these bombs cost little to make.
  const zeros = (mebibytes) => Array(mebibytes / 8).fill(gzipSync(Buffer.alloc(8 * MiB)));
  const bombs = [
    [zipOf({ a: { content: '', size: 600 * MiB }, b: { content: '', size: 600 * MiB } }), /limit of 1 GiB unpacked/],
    [zipOf({ a: { content: Buffer.alloc(32 * MiB), size: 10 } }), /cannot be unpacked: too many bytes/],
    [Buffer.concat([gzipSync(header('a', 4096 * MiB)), ...zeros(4096)]), /limit of 1 GiB unpacked/],
    [Buffer.concat([gzipSync(header('a', 4096 * MiB, 'ExtendedHeader')), ...zeros(4096)]), /unusual kind/],
    [Buffer.concat([gzipSync(header('a', 0)), ...zeros(4096)]), /goes on after its end/],
    [gzipSync(Buffer.concat(zeros(4096))), /compressed twice/],
    [await tgzOf({ [`${'a/'.repeat(100_000)}b`]: '' }), /limit of 4 KiB a path/],
  ];
  const env = { NODE_OPTIONS: `--max-old-space-size=64 --require=${world.path('peak.cjs')}` };
  write(world.dir, {
    'peak.cjs': `process.on('exit', () => require('fs').writeFileSync(__filename + '.kb', String(process.resourceUsage().maxRSS)))`,
  });
  for (const [bytes, message] of bombs) {
    write(world.dir, { 'bomb.zip': bytes });
    await world.fails(project, 'add ../bomb.zip', message, { env });
    assert.ok(Number(readFileSync(world.path('peak.cjs.kb'))) < 300 * 1024, `memory for ${message}`);
    assert.deepEqual(readdirSync(world.path('home/store/tmp')), []);
  }
});
