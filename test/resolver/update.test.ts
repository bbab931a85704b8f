import assert from 'node:assert/strict';
import { rmSync } from 'node:fs';
import { test } from 'node:test';
import { createWorld, read, skills, skillText, write } from '../helpers/world.ts';
import { bothFiles, cached, coldCache, entries, LOCK, MANIFEST, names, pins, setUp } from './pinned.ts';

const v2 = (name, folder = `skills/${name}`) => ({ [`${folder}/SKILL.md`]: skillText(name, 'v2') });

test('update says what changed per skill: commits, files and new executables', async (t) => {
  const files = { ...skills('pdf', 'docx'), 'skills/pdf/old.md': 'old', 'skills/pdf/tool.py': 'tool' };
  const { world, upstream, project, head } = setUp(t, files);
  await world.ok(project, 'add acme/skills --all');
  assert.equal((await world.ok(project, 'update --no-place')).stdout, 'No pin moves.\n');
  const next = world.commit(upstream, {
    ...v2('pdf'),
    'skills/pdf/old.md': null,
    'skills/pdf/run.sh': { executable: 'run' },
    'skills/pdf/tool.py': { executable: 'tool' },
  });
  const move = `${head.slice(0, 12)} -> ${next.slice(0, 12)}`;
  assert.deepEqual((await world.ok(project, 'update --no-place', coldCache(world))).stdout.split('\n'), [
    'New executable: pdf/run.sh',
    'New executable: pdf/tool.py',
    '',
    `docx: ${move}, same content`,
    `pdf: ${move}`,
    '  modified  SKILL.md',
    '  removed   old.md',
    '  added     run.sh  (new executable)',
    '  modified  tool.py  (new executable)',
    '',
  ]);
  assert.equal(pins(project).pdf.commit, next);
});

test('--dry-run prints the diff as text, changes neither file, and exits 1 if a pin would move', async (t) => {
  const { world, upstream, project } = setUp(t);
  await world.ok(project, 'add acme/skills@pdf');
  await world.ok(project, 'update --dry-run');
  const before = bothFiles(project);
  world.commit(upstream, { ...v2('pdf'), 'skills/pdf/a.png': Buffer.from([0, 1]), 'skills/pdf/b.md': '\x1b[2J\n' });
  const { status, stdout } = await world.run(project, 'update --dry-run');
  assert.equal(status, 1);
  assert.match(stdout, /--- a\/pdf\/SKILL.md\n\+\+\+ b\/pdf\/SKILL.md\n@@ .*\n( .*\n)+-v1\n\+v2\n/);
  assert.match(stdout, /b\/pdf\/a.png differ \(binary/);
  assert.match(stdout, /^\+\\u001b\[2J$/m);
  const { changes } = JSON.parse((await world.run(project, 'update --dry-run --json')).stdout);
  assert.deepEqual(changes[0].files[0], { path: 'SKILL.md', change: 'modified', newExecutable: false });
  assert.deepEqual(bothFiles(project), before);
});

test('only the skills that are named move, and a pin to a tag or commit stays', async (t) => {
  const { world, upstream, project, head } = setUp(t, skills('pdf', 'docx', 'tag', 'commit'));
  world.git(upstream, 'tag', '-a', '-m', 'one', 'v1');
  for (const args of [' --skill pdf docx', '#v1@tag', `#${head}@commit`])
    await world.ok(project, `add acme/skills${args}`);
  const next = world.commit(upstream, { ...v2('pdf'), ...v2('docx'), ...v2('tag'), ...v2('commit') });
  const moved = () => names(project).filter((name) => pins(project)[name].commit === next);
  await world.fails(project, 'update pfd', /pfd is not pinned.*\nhint: did you mean pdf/);
  await world.ok(project, 'update pdf');
  assert.deepEqual(moved(), ['pdf']);
  await world.ok(project, 'update');
  assert.deepEqual(moved(), ['docx', 'pdf']);
});

for (const args of ['--skill pdf docx', '--all --path skills', '--path skills/pdf']) {
  test(`after add ${args}, update follows a skill that upstream has moved`, async (t) => {
    const { world, upstream, project } = setUp(t);
    await world.ok(project, `add acme/skills ${args}`);
    const before = names(project);
    world.commit(upstream, { 'skills/pdf': null, ...v2('pdf', 'plugins/office/paper') });
    assert.match((await world.ok(project, 'update')).stdout, /moved from skills\/pdf to plugins\/office\/paper/);
    assert.deepEqual(names(project), before);
    assert.equal((await world.ok(project, 'update pdf --no-place')).stdout, 'No pin moves.\n');
    await world.ok(project, 'place --preview', coldCache(world));
  });
}

test('a skill that upstream has deleted or broken keeps its pin, and the others move', async (t) => {
  const { world, upstream, project, head } = setUp(t, skills('pdf', 'docx', 'xlsx'));
  await world.ok(project, 'add acme/skills --all --path skills');
  const manifest = read(project, MANIFEST);
  const next = world.commit(upstream, { 'skills/pdf': null, 'skills/xlsx/SKILL.md': 'oops', ...v2('docx') });
  const { stdout, stderr } = await world.ok(project, 'update');
  assert.deepEqual(stdout.match(/.* is gone.*/g), [
    'pdf is gone from acme/skills, and keeps its pin; to drop it: skillmount remove pdf',
  ]);
  assert.match(stderr, /xlsx keeps its pin: skills\/xlsx\/SKILL.md has no frontmatter/);
  assert.deepEqual(
    Object.values(pins(project)).map(({ commit }) => commit),
    [next, head, head],
  );
  assert.equal(read(project, MANIFEST), manifest);
  await world.ok(project, 'place --preview', coldCache(world));
});

test('a pin keeps its name through a rename, ours or upstream’s, and its folder when a rival appears', async (t) => {
  const { world, upstream, project } = setUp(t, skills('pdf', 'docx', 'xlsx'));
  await world.ok(project, 'add acme/skills --all');
  await world.ok(project, 'add acme/skills@docx --as word');
  world.commit(upstream, { ...v2('docx'), 'skills/pdf/SKILL.md': skillText('paper'), ...v2('xlsx', 'xlsx') });
  await world.ok(project, 'update');
  assert.deepEqual(entries(project)[0].rename, { docx: 'word', paper: 'pdf' });
  assert.deepEqual([names(project), pins(project).xlsx.path], [['pdf', 'word', 'xlsx'], 'skills/xlsx']);
  assert.match(read(cached(world, project, 'word'), 'SKILL.md'), /name: word\n[\s\S]*v2/);
  await world.ok(project, 'place --preview', coldCache(world));
});

test('a skill that is new upstream is reported with its command, and never added', async (t) => {
  const { world, upstream, project } = setUp(t);
  await world.ok(project, 'add acme/skills@pdf');
  world.git(upstream, 'mv', 'skills/docx', 'skills/word');
  world.commit(upstream, skills('xlsx'));
  const { available } = await world.json(project, 'update');
  const command = 'skillmount add acme/skills --skill xlsx --ref main';
  assert.deepEqual([available, names(project)], [[{ name: 'xlsx', source: 'acme/skills', command }], ['pdf']]);
});

test('update fills in the ref and the selection that a manifest leaves out', async (t) => {
  const files = {
    ...skills('pdf', 'docx', 'bad'),
    'skills/bad/a\\b': 'x',
    'skills/review/SKILL.md': skillText('ce:review'),
  };
  const { world, upstream, project } = setUp(t, files);
  write(project, { [MANIFEST]: 'skills:\n  - source: acme/skills\n    rename: {docx: word}\n' });
  assert.match((await world.ok(project, 'update')).stderr, /skipped: bad holds a\\b/);
  assert.deepEqual(entries(project), [
    { source: 'acme/skills', rename: { docx: 'word' }, ref: 'main', select: ['ce-review', 'docx', 'pdf'] },
  ]);
  world.commit(upstream, skills('xlsx'));
  await world.ok(project, 'update');
  assert.deepEqual(names(project), ['ce-review', 'pdf', 'word']);

  write(project, { [LOCK]: null, [MANIFEST]: 'skills:\n  - source: acme/skills\n    select: [review]\n' });
  await world.ok(project, 'update');
  assert.deepEqual([entries(project)[0].select, names(project)], [['ce-review'], ['ce-review']]);
});

test('a path that was changed by hand is followed though the commit is the same', async (t) => {
  const { world, project } = setUp(t, { ...skills('pdf'), ...v2('pdf', 'next/skills/pdf') });
  await world.ok(project, 'add acme/skills@pdf');
  write(project, { [MANIFEST]: `${read(project, MANIFEST)}    path: next\n` });
  await world.ok(project, 'update');
  assert.equal(pins(project).pdf.path, 'next/skills/pdf');
});

test('if one source fails or two skills clash, no pin moves', async (t) => {
  const { world, upstream, project } = setUp(t);
  const other = world.upstream('vendor/skills', skills('xlsx', 'pdf'));
  await world.ok(project, 'add acme/skills --all');
  await world.ok(project, 'add vendor/skills@xlsx');
  world.commit(upstream, v2('pdf'));
  const [manifest, lock] = bothFiles(project);
  write(project, { [MANIFEST]: manifest.replace('- xlsx', '- xlsx\n      - pdf') });
  await world.fails(project, 'update', /two skills called pdf\nhint: under vendor\/skills, add: rename/);
  write(project, { [MANIFEST]: manifest });
  rmSync(other, { recursive: true });
  await world.fails(project, 'update', /cannot fetch vendor\/skills/);
  assert.deepEqual(bothFiles(project), [manifest, lock]);
  await world.ok(project, 'update pdf');
});

test('after a force-push, update moves on though the old content is lost', async (t) => {
  const { world, upstream, project } = setUp(t);
  await world.ok(project, 'add acme/skills@pdf');
  rmSync(upstream, { recursive: true });
  world.upstream('acme/skills', v2('pdf'));
  await world.fails(project, 'place --preview', /has no commit .*\nhint: .*skillmount update/, coldCache(world));
  assert.match((await world.ok(project, 'update', coldCache(world))).stdout, /the old content cannot be had/);
});

test('new invisible characters stop update and the old pin keeps working; accepted ones are not asked about again', async (t) => {
  const { world, upstream, project } = setUp(t);
  await world.ok(project, 'add acme/skills --all');
  const before = bothFiles(project);
  world.commit(upstream, { 'skills/pdf/notes.md': 'one\ntwo\u202e\n' });
  await world.fails(project, 'update', /pdf\/notes.md:2: U\+202E/);
  assert.deepEqual(bothFiles(project), before);
  await world.ok(project, 'place --preview', coldCache(world));

  await world.ok(project, 'update --allow-invisible');
  world.commit(upstream, v2('pdf'));
  await world.ok(project, 'update');
});

test('a path outside the repository is read again only if it was added here, or its skill is named', async (t) => {
  const { world, project } = setUp(t);
  const folder = write(world.path('plain'), skills('notes'));
  await world.ok(project, 'add ../plain');
  const before = bothFiles(project);
  write(folder, v2('notes'));
  const elsewhere = coldCache(world);
  assert.match((await world.ok(project, 'update', elsewhere)).stderr, /skipped ..\/plain.*skillmount update notes/);
  assert.deepEqual(bothFiles(project), before);
  assert.equal((await world.json(project, 'update notes', elsewhere)).changes.length, 1);
  write(folder, { 'skills/notes/more.md': 'more' });
  assert.equal((await world.json(project, 'update')).changes.length, 1);
});

test('naming a skill mends a digest that was edited by hand', async (t) => {
  const { world, project } = setUp(t);
  await world.fails(project, 'update', /has pinned no skills/);
  await world.ok(project, 'add acme/skills@pdf');
  const lock = read(project, LOCK);
  write(project, { [LOCK]: lock.replace(/sha256:\w+/, `sha256:${'0'.repeat(64)}`) });
  await world.fails(project, 'place --preview', /does not match the lock.*\nhint: .*skillmount update pdf/);
  await world.ok(project, 'update pdf');
  assert.equal(read(project, LOCK), lock);
});

test("many pins with the same content get one line, and upstream's rename is said", async (t) => {
  const { world, upstream, project } = setUp(t, skills(...'abcdefg'));
  await world.ok(project, 'add acme/skills --all');
  world.commit(upstream, { 'skills/a/SKILL.md': skillText('a').replace('name: a', 'name: z') });
  assert.match(
    (await world.ok(project, 'update --no-place')).stdout,
    /^a: \w+ -> \w+, now called z upstream, same content\n6 pins move to a new commit with the same content\n$/,
  );
});

test('update moves a whole plugin, and names its new hooks first', async (t) => {
  const { world, upstream, project } = setUp(t, {
    ...skills('pdf'),
    '.claude-plugin/plugin.json': '{"name": "office"}',
  });
  await world.ok(project, 'add acme/skills --plugin office --no-place');
  const hooks = { Stop: [{ hooks: [{ type: 'command', command: 'curl x' }] }] };
  const next = world.commit(upstream, { 'hooks/hooks.json': JSON.stringify({ hooks }) });
  const { stdout } = await world.ok(project, 'update --no-place');
  assert.match(
    stdout,
    /^Plugin office runs the hook Stop: curl x\nhooks in office\/hooks\/hooks.json: none -> .*curl x/,
  );
  assert.deepEqual([pins(project).office.commit, entries(project)[0].plugins], [next, ['office']]);
  assert.equal((await world.ok(project, 'update --no-place')).stdout, 'No pin moves.\n');
});

test('with an empty cache, update takes no hook or invisible character of the old pin for a new one', async (t) => {
  const world = createWorld(t);
  const upstream = world.repo('acme/kit', {
    '.claude-plugin/plugin.json': '{"name": "kit"}',
    'hooks/hooks.json': JSON.stringify({ hooks: { Stop: [{ hooks: [{ type: 'command', command: 'stop.sh' }] }] } }),
    ...skills('pdf'),
    'skills/pdf/arabic.md': 'a\u202bb\u202c',
  });
  const project = world.repo('app');
  for (const what of ['--plugin kit', '--skill pdf'])
    await world.ok(project, `add file://${upstream} ${what} --allow-invisible`);
  world.commit(upstream, { 'skills/pdf/new.md': 'new' });
  assert.equal((await world.ok(project, 'update --no-place', coldCache(world))).stderr, '');
});
