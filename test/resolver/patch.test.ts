import assert from 'node:assert/strict';
import { chmodSync, existsSync, readdirSync, readFileSync, rmSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import fc from 'fast-check';
import { applyPatch, formatPatch } from '../../resolver/patch/format.ts';
import { createWorld, read, skills, skillText, write } from '../helpers/world.ts';
import { bothFiles, cached, coldCache, filesBelow, MANIFEST, pins } from './pinned.ts';

const PATCH = '.skillmount/patches/pdf.patch';
const PLACED = '.claude/skills/pdf';
const text = (...lines) => skillText('pdf', lines.join('\n\n'));
const version = (...lines) => ({ 'skills/pdf/SKILL.md': text(...lines) });

async function setUp(t, files = {}) {
  const world = createWorld(t);
  const { upstream, project } = await world.project({ ...skills('docx'), ...version('one', 'two', 'three'), ...files });
  const open = async (flags = '') => (await world.json(project, `patch pdf${flags}`)).path;
  const edit = async (edits) => {
    write(await open(), edits);
    await world.ok(project, 'patch pdf --save');
  };
  const pinned = (file = 'SKILL.md') => read(cached(world, project, 'pdf'), file);
  return { world, upstream, project, open, edit, pinned };
}

async function patched(t) {
  const rig = await setUp(t);
  await rig.edit({ 'SKILL.md': text('ours', 'two', 'three') });
  rig.world.commit(rig.project);
  return rig;
}

test('any two folders give a patch with no white space at the ends of its lines that turns one into the other', () => {
  const lines = [
    'a',
    'b',
    '\n',
    '\n',
    '\r\n',
    '\r',
    ' ',
    '\ufeff',
    '\u2028',
    '\f',
    '␍',
    '␊',
    '\t',
    '\0',
    '-- a',
    '@@ ',
    '\\ No',
    'diff --git a/a b/a',
  ];
  const bytes = fc.oneof(
    {
      weight: 5,
      arbitrary: fc.array(fc.constantFrom(...lines), { maxLength: 20 }).map((parts) => Buffer.from(parts.join(''))),
    },
    fc.uint8Array().map((array) => Buffer.from(array)),
  );
  const path = fc.constantFrom('a', 'b c ', 'x b/y', 'é"', 'd/\u2028');
  const files = fc
    .array(fc.tuple(path, fc.record({ bytes, executable: fc.boolean() }, { noNullPrototype: true })))
    .map((all) => new Map(all));
  const check = (before, after) => {
    const patch = formatPatch(before, after);
    assert.doesNotMatch(patch, /[\r\0]|[ \t]\n|\n\n$/);
    assert.deepEqual(applyPatch(before, patch, 'it'), after);
  };
  fc.assert(fc.property(files, files, check), { seed: 16, numRuns: 1000 });
});

test('edited, new, removed, binary and executable files reach a cold machine, from a checkout with CRLF too', async (t) => {
  const files = {
    'skills/pdf/old.md': 'old\n',
    'skills/pdf/dos.bat': 'a\r\nb\r\n',
    'skills/pdf/tool': 'x',
    'skills/pdf/node_modules/a.js': 'a',
  };
  const { world, project, open } = await setUp(t, files);
  const before = pins(project).pdf;
  const image = Buffer.from([0, 13, 10, 255]);
  const path = write(await open(), {
    'SKILL.md': text('ours'),
    'old.md': null,
    'dos.bat': 'a\r\nc\r\n',
    'new/logo.png': image,
    'run.sh': { executable: '#!/bin/sh\n' },
    '__pycache__/x.pyc': 'litter',
  });
  chmodSync(join(path, 'tool'), 0o755);
  await world.ok(project, 'patch pdf --save');
  const { patch, digest, commit } = pins(project).pdf;
  assert.ok((await world.ok(project, 'status')).stdout.includes(`patched by ${patch.path}`));
  assert.deepEqual(
    [patch.upstream, commit, digest === before.digest, existsSync(path)],
    [before.digest, before.commit, false, false],
  );

  world.commit(project, { [PATCH]: `\ufeff${read(project, PATCH).replaceAll('\n', ' \r\n')}\r\n` });
  const other = world.worktree(project, 'other');
  write(other, { [PATCH]: 'the base counts, not this' });
  await world.ok(other, 'place', coldCache(world));
  const placed = join(other, PLACED);
  assert.deepEqual(filesBelow(placed), ['SKILL.md', 'dos.bat', 'new/logo.png', 'node_modules/a.js', 'run.sh', 'tool']);
  assert.deepEqual(
    [read(placed, 'SKILL.md'), read(placed, 'dos.bat'), readFileSync(join(placed, 'new/logo.png'))],
    [text('ours'), 'a\r\nc\r\n', image],
  );
  assert.ok(statSync(join(placed, 'run.sh')).mode & statSync(join(placed, 'tool')).mode & 0o100);
  await world.ok(project, 'fetch --lock .skillmount.lock.yaml', coldCache(world));
  assert.equal((await world.ok(project, 'update')).stdout.split('\n')[0], 'No pin moves.');
});

test('a client patches the upstream skill that a share gives it', async (t) => {
  const { world, upstream, project, edit } = await setUp(t);
  const server = coldCache(world);
  await world.ok(project, 'fetch', server);
  const { url, token } = await world.serve([], server);
  await edit({ 'SKILL.md': text('ours') });
  world.commit(project);
  rmSync(upstream, { recursive: true });
  const other = world.worktree(project, 'other');
  await world.ok(other, `place --from ${url}`, coldCache(world, { SKILLMOUNT_TOKEN: token }));
  assert.equal(read(other, PLACED, 'SKILL.md'), text('ours'));
  assert.equal(readdirSync(join(server.env.SKILLMOUNT_HOME, 'store/v1/skills')).length, 2);
});

test('status fails when the skill under a patch is blocked', async (t) => {
  const { world, project } = await patched(t);
  await world.ok(project, 'place');
  write(world.user, { '.config/skillmount/config.yaml': `blocked: [${pins(project).pdf.patch.upstream}]` });
  const { status, stdout } = await world.run(project, 'status');
  assert.equal(status, 1);
  assert.match(stdout, /pdf is blocked/);
});

test('update applies the patch again, and forgets it once upstream has the same change', async (t) => {
  const { world, upstream, project, pinned } = await patched(t);
  world.commit(upstream, version('one', 'theirs', 'three'));
  assert.match(
    (await world.run(project, 'update --dry-run', coldCache(world))).stdout,
    /patched.* ours\n \n-two\n\+theirs/s,
  );
  assert.equal(world.changes(project), '');
  await world.ok(project, 'update');
  assert.equal(pinned(), text('ours', 'theirs', 'three'));
  await world.ok(project, 'fetch --preview', coldCache(world));

  world.commit(upstream, version('ours', 'theirs', 'three'));
  assert.match((await world.ok(project, 'update')).stdout, /no longer patched/);
  assert.deepEqual([pins(project).pdf.patch, existsSync(join(project, '.skillmount'))], [undefined, false]);
});

test('update stops at a conflict and changes nothing; --merge and --save resolve it', async (t) => {
  const { world, upstream, project, open, pinned } = await patched(t);
  const next = world.commit(upstream, version('theirs', 'two', 'more'));
  await world.fails(project, 'update', /patch of pdf conflicts .* SKILL.md.*\nhint: .*patch pdf --merge/);
  assert.equal(world.changes(project), '');
  const path = await open(' --merge');
  assert.match(read(path, 'SKILL.md'), /<{7} .*\nours\n={7}\ntheirs\n>{7} .*\n\ntwo\n\nmore/);
  await world.fails(project, 'patch pdf --save', /has conflicts in SKILL.md/);
  write(path, { 'SKILL.md': text('both', 'two', 'more') });
  await world.ok(project, 'patch pdf --save');
  assert.deepEqual([pinned(), pins(project).pdf.commit], [text('both', 'two', 'more'), next]);
  assert.deepEqual(read(project, PATCH).match(/^[-+]\w+/gm), ['-theirs', '+both']);
});

test('a binary file that both sides changed is a conflict, with both versions at hand', async (t) => {
  const { world, upstream, project, open, edit, pinned } = await setUp(t, { 'skills/pdf/a.bin': '\0old' });
  await edit({ 'a.bin': '\0ours' });
  world.commit(upstream, { 'skills/pdf/a.bin': '\0theirs' });
  await world.fails(project, 'update', /has changed in a.bin,/);
  const path = await open(' --merge');
  assert.deepEqual([read(path, 'a.bin'), read(path, 'a.bin.new')], ['\0ours', '\0theirs']);
  await world.fails(project, 'patch pdf --save', /conflicts in a.bin.conflict/);
  write(path, { 'a.bin.new': null, 'a.bin.conflict': null });
  await world.ok(project, 'patch pdf --save');
  assert.equal(pinned('a.bin'), '\0ours');
});

test('an unsaved edit outlives patch, update and gc, and saving it does not undo the update', async (t) => {
  const { world, upstream, project, open, pinned } = await setUp(t);
  const path = write(await open(), { 'SKILL.md': text('ours', 'two', 'three') });
  assert.equal(await open(), path);
  await world.fails(project, 'patch pdf --merge', /has unsaved edits/);
  world.commit(upstream, version('one', 'two', 'theirs'));
  await world.ok(project, 'update');
  await world.ok(project, 'gc --older-than 0s');
  await world.ok(project, 'patch pdf --save');
  assert.equal(pinned(), text('ours', 'two', 'theirs'));

  write(await open(), { 'note.md': 'x' });
  await world.ok(project, 'patch pdf --discard');
  await world.fails(project, 'patch pdf --save', /no copy of pdf/);
});

test('an edit that cannot be pinned is refused, and stays in the copy', async (t) => {
  const { world, project, open } = await setUp(t);
  const before = bothFiles(project);
  const path = await open();
  for (const [edits, message] of [
    [{ 'SKILL.md': null }, /has no SKILL.md/],
    [{ 'SKILL.md': 'oops' }, /has no frontmatter/],
    [{ 'SKILL.md': skillText('other') }, /changes the name/],
    [{ 'SKILL.md': text('a\u202e') }, /U\+202E/],
    [{ link: { link: world.user } }, /leaves the skill/],
  ]) {
    write(path, edits);
    await world.fails(project, 'patch pdf --save', message);
  }
  assert.deepEqual([bothFiles(project), read(path, 'SKILL.md')], [before, text('a\u202e')]);
  await world.fails(project, 'patch pdf --save --drop', /cannot be used with/, { status: 2 });
});

test('--drop and remove leave no patch behind, and nothing else drops one', async (t) => {
  const { world, upstream, project, pinned, edit } = await patched(t);
  world.git(upstream, 'tag', 'v1');
  await world.fails(project, 'add acme/skills#v1@pdf', /has a patch/);
  await world.fails(project, 'add acme/skills@pdf --as paper', /has a patch/);
  const manifest = read(project, MANIFEST);
  write(project, { [MANIFEST]: manifest.replace(/ +- pdf\n/, '') });
  await world.fails(project, 'update', /pdf has a patch, and the manifest no longer selects it/);
  write(project, { [MANIFEST]: manifest.replace('ref: main', 'ref: v1') });
  await world.ok(project, 'update');
  assert.match(pinned(), /ours/);

  await world.ok(project, 'patch pdf --drop');
  assert.deepEqual([pinned(), existsSync(join(project, '.skillmount'))], [text('one', 'two', 'three'), false]);
  await edit({ 'a.md': 'a' });
  await world.ok(project, 'remove pdf');
  assert.equal(existsSync(join(project, '.skillmount')), false);
});

test('a patch file that was edited by hand is refused until update pins the result', async (t) => {
  const { world, project, pinned } = await patched(t);
  world.commit(project, { [PATCH]: read(project, PATCH).replace('+ours', '+by hand') });
  await world.fails(project, 'fetch', /pdf.patch has changed.*\nhint: .*update pdf/, coldCache(world));
  await world.ok(project, 'update pdf');
  assert.match(pinned(), /by hand/);
  write(project, { [PATCH]: 'diff --git a/../x b/../x\nnew file mode 100644\n' });
  await world.fails(project, 'update', /has the part "\.\."/);
});

test('no patch is written through a link', async (t) => {
  const { world, project, open } = await setUp(t);
  write(project, { '.skillmount': { link: write(world.path('elsewhere'), { 'patches/keep': '' }) } });
  write(await open(), { 'a.md': 'a' });
  await world.fails(project, 'patch pdf --save', /is a link or a file/);
  assert.deepEqual(filesBelow(world.path('elsewhere')), ['patches/keep']);
});

test('--save says so if git ignores the patch', async (t) => {
  const { world, project, open } = await setUp(t);
  write(project, { '.gitignore': '*.patch\n' });
  write(await open(), { 'a.md': 'a' });
  assert.match((await world.ok(project, 'patch pdf --save')).stderr, /git add --force .*pdf.patch/);
});

test('a conflict names every patch that has one, and --skip-conflicts moves the other pins', async (t) => {
  const { world, upstream, project, edit } = await setUp(t, skills('xlsx'));
  await edit({ 'SKILL.md': text('ours', 'two', 'three') });
  write((await world.json(project, 'patch xlsx')).path, { 'SKILL.md': skillText('xlsx', 'ours') });
  await world.ok(project, 'patch xlsx --save');
  world.commit(project);
  const [before, manifest] = [pins(project), read(project, MANIFEST)];
  const next = world.commit(upstream, {
    'skills/pdf/SKILL.md': text('theirs', 'two', 'three').replace('name: pdf', 'name: paper'),
    'skills/xlsx/SKILL.md': skillText('xlsx', 'theirs'),
    'skills/docx/SKILL.md': skillText('docx', 'v2'),
  });
  await world.fails(project, 'update', /patch of pdf conflicts.*patch of xlsx conflicts.*\nhint: .*--skip-conflicts/);
  const { conflicts } = await world.json(project, 'update --skip-conflicts');
  assert.deepEqual(
    conflicts,
    ['pdf', 'xlsx'].map((name) => ({ name, source: 'acme/skills', files: ['SKILL.md'] })),
  );
  const { pdf, xlsx, docx } = pins(project);
  assert.deepEqual([pdf, xlsx, docx.commit, read(project, MANIFEST)], [before.pdf, before.xlsx, next, manifest]);
  await world.ok(project, 'fetch --preview', coldCache(world));
});

test('update says when it has rewritten a patch, which must be committed too', async (t) => {
  const { world, upstream, project } = await patched(t);
  world.commit(upstream, version('one', 'theirs', 'three'));
  assert.match((await world.ok(project, 'update')).stdout, /rewrote .skillmount\/patches\/pdf.patch; commit it/);
  world.commit(upstream, { 'skills/pdf/other.md': 'a' });
  assert.doesNotMatch((await world.ok(project, 'update')).stdout, /rewrote/);
});

test('remove keeps a patch that no commit holds, and names a copy that is still open', async (t) => {
  const { world, project, edit, open } = await patched(t);
  assert.match(
    (await world.ok(project, 'remove pdf')).stderr,
    /^warning: deleted the patch of pdf.*last commit has it\n$/,
  );
  world.git(project, 'checkout', '.');
  await edit({ 'a.md': 'hours of work\n' });
  const [saved, copy] = [read(project, PATCH), await open()];
  const { stderr } = await world.ok(project, 'remove pdf');
  assert.equal(read(/it is kept as (.*)/.exec(stderr)[1]), saved);
  assert.ok(stderr.includes(`${copy} stays`), stderr);
});

test('remove takes a skill off the writable list', async (t) => {
  const { world, project } = await setUp(t);
  write(project, {
    [MANIFEST]: `${read(project, MANIFEST).replace('version: 1', 'version: 2')}writable: [docx, pdf]\n`,
  });
  await world.ok(project, 'remove docx --no-place');
  assert.match(read(project, MANIFEST), /^writable: \[pdf\]$/m);
});

test('verify finds a patch file that is edited or was never committed, and list marks the patched skill', async (t) => {
  const { world, project } = await patched(t);
  assert.match((await world.ok(project, 'list')).stdout, /^docx +acme.*\npdf \(patched\) /);
  const verified = async () => {
    const { status, stdout } = await world.run(project, 'verify');
    return `${status} ${stdout}`;
  };
  write(project, { [PATCH]: read(project, PATCH).replaceAll('\n', '\r\n') });
  assert.match(await verified(), /^0 /);
  write(project, { [PATCH]: read(project, PATCH).replace('+ours', '+by hand') });
  assert.match(await verified(), /^1 .*pdf.patch has changed since it was pinned; run: skillmount update pdf/);
  world.commit(project, { [PATCH]: null });
  assert.match(await verified(), /^1 .*pdf.patch is missing/);
});

test('verify does not take the patch of a skill in this repository for an edit of its folder', async (t) => {
  const world = createWorld(t);
  const project = world.repo('app', skills('pdf'));
  await world.ok(project, 'add ./skills --all');
  write((await world.json(project, 'patch pdf')).path, { 'a.md': 'a' });
  await world.ok(project, 'patch pdf --save');
  await world.ok(project, 'verify');
  write(project, version('edited'));
  assert.match((await world.run(project, 'verify')).stdout, /^pdf has changed in \.\/skills/);
});

test('a copy whose record is damaged is refused with the way to keep its edits', async (t) => {
  const { world, project, open } = await setUp(t);
  const copy = await open();
  write(copy, { 'notes.md': 'mine' });
  for (const damaged of ['{"pin":', '{}']) {
    write(join(copy, '..'), { '.pdf.json': damaged });
    await world.fails(project, 'patch pdf --save', /nothing says what .* is a copy of\nhint: move it away/);
  }
  assert.equal(read(copy, 'notes.md'), 'mine');
});
