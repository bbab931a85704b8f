import assert from 'node:assert/strict';
import { existsSync, renameSync } from 'node:fs';
import { test } from 'node:test';
import { read, skills, write } from '../helpers/world.ts';
import { bothFiles, coldCache, entries, LOCK, MANIFEST, names, pins, setUp, VECTOR } from './pinned.ts';

test('add writes both files in their documented form, and remove empties them', async (t) => {
  const { world, project, head } = setUp(t, VECTOR.files);
  await world.ok(project, 'add acme/skills');
  assert.deepEqual(bothFiles(project), [
    "# The skills that this project's coding agents use. To get them, run: skillmount place\n" +
      'version: 1\nagents: [claude-code]\nskills:\n  - source: acme/skills\n    ref: main\n    select:\n      - a\n',
    `# Written by skillmount add, remove, update and import.\nversion: 1\nskills:\n  a:\n    source: acme/skills\n    ref: main\n    commit: ${head}\n    path: a\n    digest: ${VECTOR.digest}\n`,
  ]);
  const listed = {
    name: 'a',
    description: 'd',
    source: 'acme/skills',
    ref: 'main',
    commit: head,
    path: 'a',
    digest: VECTOR.digest,
  };
  assert.deepEqual(await world.json(project, 'list'), { skills: [listed] });
  assert.match((await world.ok(project, 'list', coldCache(world))).stdout, /not fetched yet/);

  await world.fails(project, 'remove a b', /b is not pinned/);
  assert.deepEqual(names(project), ['a']);
  await world.ok(project, 'remove a');
  assert.deepEqual([entries(project), pins(project)], [[], {}]);
  assert.match((await world.ok(project, 'list')).stdout, /No skills are pinned/);
});

test('a manifest is read as meant, and keeps its comments, BOM and CRLF through update, add and remove', async (t) => {
  const { world, upstream, project } = setUp(t, skills('pdf', 'docx', 'xlsx'));
  world.git(upstream, 'tag', '1.10');
  const lines = [
    '\ufeff# Ours',
    'version: 1',
    'agents: claude-code # for now',
    'skills:',
    '  # The office set',
    '  - source: acme/skills # trusted',
    '    ref: 1.10 # not 1.1',
    '    path: ~',
    '    select: pdf # the first',
    '# The end',
  ];
  write(project, { [MANIFEST]: `${lines.join('\r\n')}\r\n` });
  for (const args of ['update', 'add acme/skills#1.10 --skill docx', 'add acme/skills@xlsx', 'remove docx xlsx']) {
    await world.ok(project, args);
    const text = read(project, MANIFEST);
    assert.deepEqual(
      text.match(/#[^\r]*/g),
      lines.flatMap((line) => line.match(/#.*/) ?? []),
      text,
    );
    assert.match(text, /^\ufeff([^\r\n]*\r\n)+$/);
    assert.match(text, / ref: 1\.10 /);
  }
  assert.deepEqual([names(project), pins(project).pdf.ref], [['pdf'], '1.10']);
});

test('a manifest with only a comment, or with anchors, can be added to', async (t) => {
  const { world, project } = setUp(t);
  world.upstream('vendor/skills', skills('pdf', 'docx'));
  write(project, { [MANIFEST]: '# Soon\n' });
  await world.ok(project, 'add acme/skills@pdf');
  assert.match(read(project, MANIFEST), /# Soon/);

  const first = '  - source: acme/skills\n    ref: &ref main\n    select: &list [pdf]\n';
  write(project, {
    [MANIFEST]: `skills:\n${first}  - {source: vendor/skills, ref: *ref, select: *list, rename: {pdf: v}}\n`,
  });
  await world.ok(project, 'update');
  await world.ok(project, 'add acme/skills@docx');
  assert.deepEqual(
    entries(project).map(({ select }) => select),
    [['docx', 'pdf'], ['pdf']],
  );
  await world.ok(project, 'remove pdf docx');
  assert.deepEqual(entries(project), [{ source: 'vendor/skills', ref: 'main', select: ['pdf'], rename: { pdf: 'v' } }]);
});

test('a commit id of digits alone stays text, and other sections of the lock are kept', async (t) => {
  const { world, project, head } = setUp(t);
  await world.ok(project, 'add acme/skills@pdf');
  const digits = '0123456789'.repeat(4);
  const section = '# Another tool\nprompts:\n  review: {version: 1.10}\n';
  write(project, { [LOCK]: read(project, LOCK).replace(head, digits) + section });
  await world.ok(project, 'add acme/skills@docx');
  assert.equal((await world.json(project, 'list')).skills[1].commit, digits);
  assert.ok(read(project, LOCK).endsWith(section));
});

test('the files are edited where they are found: in .config or .meta', async (t) => {
  const { world, project } = setUp(t);
  for (const folder of ['.meta', '.config']) {
    write(project, { [`${folder}/${MANIFEST}`]: 'version: 1\n' });
    await world.ok(project, 'add acme/skills@pdf');
    assert.deepEqual([names(`${project}/${folder}`), bothFiles(project)], [['pdf'], [false, false]]);
  }
});

test('a name that would leave the skills folder is refused, wherever it is written', async (t) => {
  const { world, project } = setUp(t);
  await world.fails(project, 'add acme/skills@pdf --as ../x', /"..\/x" is not a skill name/, { status: 2 });
  await world.fails(project, 'add acme/skills@pdf --as __proto__', /cannot be called __proto__/);
  await world.ok(project, 'add acme/skills@pdf');
  const [manifest, lock] = bothFiles(project);
  write(project, { [LOCK]: lock.replace('  pdf:', '  ../x:') });
  await world.fails(project, 'place --preview', /lock\.yaml:4: skills\.\.\.\/x is not a skill name/);
  await world.fails(project, `fetch --lock ${LOCK}`, /is not a skill name/);
  write(project, { [LOCK]: lock.replace('skills/pdf', '../pdf') });
  await world.fails(project, 'place --preview', /lock\.yaml:8: .*not a path within the source/);
  write(project, { [LOCK]: lock, [MANIFEST]: `${manifest}    rename: {pdf: ../x}\n` });
  await world.fails(project, 'update', /\.skillmount\.yaml:9: .*rename\.pdf is not a skill name/);
});

test('a mistake is reported with its file and line, and the file is left alone', async (t) => {
  const { world, project } = setUp(t);
  await world.ok(project, 'add acme/skills@pdf');
  const [manifest, lock] = bothFiles(project);
  const merge = '<<<<<<< HEAD\na: 1\n=======\na: 2\n>>>>>>> other\n';
  const mistakes = [
    [
      MANIFEST,
      manifest.replace('select', 'selcet'),
      /\.skillmount\.yaml:7: unknown key selcet\nhint: did you mean select/,
    ],
    [MANIFEST, manifest.replace('source', 'sorce'), /:5: unknown key sorce\nhint: did you mean source/],
    [
      MANIFEST,
      manifest.replace('claude-code', 'claud-code'),
      /:3: .*not a known agent\nhint: did you mean claude-code/,
    ],
    [MANIFEST, `${manifest}skills_from: [/etc]\n`, /:9: unknown key skills_from/],
    [MANIFEST, `${manifest}    ref: next\n`, /:9: ref appears twice/],
    [MANIFEST, manifest.replace('    ref', '\tref'), /:6: not valid YAML/],
    [MANIFEST, '- acme/skills\n', /:1: the file must be a mapping/],
    [MANIFEST, manifest + merge, /:9: unresolved merge/],
    [MANIFEST, 'version: 3\nnew_key: x\n', /:1: version 3 is newer.*\nhint: upgrade skillmount/],
    [LOCK, lock + merge, /lock\.yaml:10: unresolved merge/],
    [LOCK, lock.replace('version: 1', 'version: 3'), /lock\.yaml:2: .*\nhint: upgrade skillmount/],
    [LOCK, lock.replace('digest', 'digets'), /lock\.yaml:9: unknown key digets\nhint: did you mean digest/],
    [LOCK, lock.replace(/ {4}commit.*\n/, ''), /pdf has no commit/],
  ];
  for (const [file, text, message] of mistakes) {
    write(project, { [MANIFEST]: manifest, [LOCK]: lock, [file]: text });
    await world.fails(project, 'add acme/skills@docx', message);
    assert.equal(read(project, file), text);
  }
});

test('where manifest and lock disagree, place names the entry and the update that it suggests mends it', async (t) => {
  const { world, upstream, project } = setUp(t, skills('pdf', 'docx', 'xlsx'));
  world.git(upstream, 'branch', 'next');
  world.upstream('fork/skills', skills('pdf', 'docx'));
  await world.ok(project, 'add acme/skills --skill pdf docx');
  const [manifest, lock] = bothFiles(project);
  const edits = [
    [
      manifest.replace('- pdf', '- pdf\n      - xlsx'),
      /xlsx is in the manifest but not in the lock/,
      ['docx', 'pdf', 'xlsx'],
    ],
    [manifest.replace('      - docx\n', ''), /docx is in the lock but not in the manifest/, ['pdf']],
    [manifest.replace('main', 'next'), /pdf follows next in the manifest but main in the lock/, ['docx', 'pdf']],
    [manifest.replace('acme', 'fork'), /pdf comes from fork\/skills in the manifest/, ['docx', 'pdf']],
    [`${manifest}    rename: {pdf: paper}\n`, /paper is in the manifest but not in the lock/, ['docx', 'paper']],
  ];
  for (const [edited, message, expected] of edits) {
    world.commit(project, { [MANIFEST]: edited, [LOCK]: lock });
    const { stderr } = await world.fails(project, 'place', message);
    await world.ok(project, /hint: run skillmount (update [^,]+)/.exec(stderr)[1]);
    assert.equal(read(project, MANIFEST), edited);
    world.commit(project);
    assert.deepEqual(
      (await world.json(project, 'place')).skills.map(({ name }) => name),
      expected,
    );
  }
});

test('add records a skill that only one of the files had', async (t) => {
  const { world, project } = setUp(t);
  await world.ok(project, 'add acme/skills --all');
  write(project, { [MANIFEST]: `${read(project, MANIFEST).replace('      - pdf\n', '')}    rename: {pdf: stale}\n` });
  assert.match((await world.ok(project, 'list')).stderr, /pdf is in the lock but not in the manifest/);
  await world.ok(project, 'add acme/skills@pdf');
  assert.equal((await world.ok(project, 'list')).stderr, '');
});

test('a lock that is not on the base yet is to be committed or previewed', async (t) => {
  const { world, project } = setUp(t);
  await world.ok(project, 'add acme/skills --all');
  await world.fails(project, 'place', /not on main\nhint: commit it.*--preview/);
  await world.ok(project, 'place --preview');
});

test('many adds at once are all recorded', async (t) => {
  const all = ['a', 'b', 'c', 'd', 'e', 'f'];
  const { world, project } = setUp(t, skills(...all));
  await Promise.all(all.map((name) => world.ok(project, `add acme/skills@${name}`)));
  assert.deepEqual([names(project), entries(project)], [all, [{ source: 'acme/skills', ref: 'main', select: all }]]);
});

test('a change that was cut short between the two files is completed', async (t) => {
  const { world, project } = setUp(t);
  await world.ok(project, 'add acme/skills@pdf');
  const old = read(project, LOCK);
  await world.ok(project, 'add acme/skills@docx');
  renameSync(`${project}/${LOCK}`, `${project}/${LOCK}.pending`);
  write(project, { [LOCK]: old });
  assert.match((await world.ok(project, 'list')).stderr, /completed an interrupted change/);
  assert.deepEqual([names(project), existsSync(`${project}/${LOCK}.pending`)], [['docx', 'pdf'], false]);
});

test('two branches that each add a skill to a long list merge cleanly', async (t) => {
  const { world, project } = setUp(t, skills(...'abcdefghi'));
  await world.ok(project, 'add acme/skills --skill a c d e f g i');
  world.commit(project);
  const other = world.worktree(project, 'other');
  await world.ok(other, 'add acme/skills@b');
  await world.ok(project, 'add acme/skills@h');
  world.commit(project);
  world.git(project, 'merge', '-q', '--no-edit', world.commit(other));
  assert.equal((await world.json(project, 'place')).skills.length, 9);
});

test('two branches that each rename a skill merge with both renames', async (t) => {
  const { world, project } = setUp(t, skills(...'abcdefg'));
  await world.ok(project, 'add acme/skills --skill b d f');
  for (const name of 'bdf') await world.ok(project, `add acme/skills@${name} --as ${name}2`);
  world.commit(project);
  const other = world.worktree(project, 'other');
  await world.ok(other, 'add acme/skills@c --as c2');
  await world.ok(project, 'add acme/skills@e --as e2');
  world.commit(project);
  write(project, { '.git/info/attributes': `${MANIFEST} merge=union\n` });
  world.git(project, 'merge', '-q', '--no-edit', world.commit(other));
  assert.deepEqual(
    (await world.json(project, 'place')).skills.map(({ name }) => name),
    ['b2', 'c2', 'd2', 'e2', 'f2'],
  );
});

test('a lock whose manifest is missing or unreadable keeps its pins', async (t) => {
  const { world, project } = setUp(t);
  await world.ok(project, 'add acme/skills@pdf');
  const [manifest, lock] = bothFiles(project);
  write(project, { [MANIFEST]: null, '.skillmount.yml': manifest });
  await world.fails(project, 'update pdf', /has no \.skillmount\.yaml beside it/);
  write(project, { [MANIFEST]: Buffer.from(`\ufeff${manifest}`, 'utf16le') });
  await world.fails(project, 'update pdf', /save the file as UTF-8/);
  assert.equal(read(project, LOCK), lock);
});
