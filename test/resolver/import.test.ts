import assert from 'node:assert/strict';
import { test } from 'node:test';
import { sha256 } from '../../cache/digest.ts';
import { httpGit } from '../helpers/git-servers.ts';
import { ROOT, read, skills, skillText, write } from '../helpers/world.ts';
import { fixture, serveWeb, skillsLock, UPSTREAM } from './import-world.ts';
import { coldCache, entries, names, pins, setUp } from './pinned.ts';

/** The sources from which `skills add` 1.7.4 wrote test/fixtures/skills-lock.json. */
function setUpSkillsCli(t) {
  const made = setUp(t, {
    ...skills('pdf', 'docx'),
    'skills/pdf/scripts/fill.sh': { executable: '#!/bin/sh\n' },
    'skills/pdf/forms.md': 'forms\n',
    'skills/pdf/_notes.md': 'under\n',
    'skills/pdf/shared.md': { link: '../../shared.md' },
    'skills/review/SKILL.md': skillText('Code Review'),
    'shared.md': 'shared\n',
  });
  made.world.git(made.upstream, 'tag', 'v1');
  made.world.repo('gitlab/group/sub/tools.git', { 'SKILL.md': skillText('lint') });
  made.world.commit(made.project, {
    'skills-lock.json': read(ROOT, 'test/fixtures/skills-lock.json'),
    'tools/local/SKILL.md': skillText('local'),
    '.claude/skills/code-review/SKILL.md': skillText('Code Review'),
    '.claude/skills/mine/SKILL.md': skillText('mine'),
  });
  return made;
}

const drifted = (result) => result.skills.filter((skill) => skill.drifted).map(({ name }) => name);

test('a lock that the skills CLI wrote is imported without drift, and its files are only named', async (t) => {
  const { world, project, head } = setUpSkillsCli(t);
  const result = await world.json(project, 'import');
  assert.deepEqual(drifted(result), []);
  assert.deepEqual(result.leftovers, ['skills-lock.json', '.claude/skills/code-review']);
  assert.deepEqual(entries(project), [
    { source: 'acme/skills', ref: 'main', select: ['code-review', 'pdf'] },
    { source: 'acme/skills', ref: 'v1', select: ['docx'] },
    { source: 'https://gitlab.com/group/sub/tools.git', ref: 'main', select: ['lint'] },
    { source: './tools/local', select: ['local'] },
  ]);
  assert.equal(pins(project).pdf.commit, head);
  assert.equal(world.changes(project), '?? .skillmount.lock.yaml\n?? .skillmount.yaml');

  world.commit(project, Object.fromEntries(result.leftovers.map((path) => [path, null])));
  assert.equal((await world.json(project, 'place', coldCache(world))).skills.length, 5);
});

test('a lock of version 2 is imported without drift from every kind of source', async (t) => {
  const { world, upstream, project } = setUp(t, UPSTREAM);
  world.git(upstream, 'tag', 'v1');
  const { url } = await serveWeb(world);
  const lock = fixture('skills-lock.json').replace(/http:\/\/127.0.0.1:\d+/g, url);
  world.commit(project, { 'skills-lock.json': lock, 'tools/local/SKILL.md': skillText('local') });
  const result = await world.json(project, 'import');
  assert.deepEqual([drifted(result), result.skipped], [[], []]);
  assert.deepEqual(
    result.skills.map(({ name, type, tag }) => [name, type, tag].join(' ').trim()),
    ['code-review', 'docx', 'kit npm 1.0.0', 'local', 'pdf', 'site site', 'zipped file'],
  );
});

test('a package that is not the one that was installed is not pinned', async (t) => {
  const { world, project } = setUp(t, UPSTREAM);
  await serveWeb(world);
  write(project, { 'skills-lock.json': skillsLock('kit', 'pdf').replace(/(?<="computedHash":")\w/, 'x') });
  assert.match((await world.ok(project, 'import')).stderr, /skipped kit: what the registry has as npm:kit/);
  assert.deepEqual(names(project), ['pdf']);
});

test('skills that upstream has changed, moved or deleted are pinned at the commit that was installed', async (t) => {
  const { world, upstream, project, head } = setUpSkillsCli(t);
  world.commit(upstream, { 'skills/pdf/forms.md': 'changed\n', 'skills/review': null });
  world.commit(upstream, { 'skills/pdf': null, 'moved/pdf/SKILL.md': skillText('pdf', 'v3') });
  // Early locks have no path.
  write(project, { 'skills-lock.json': read(project, 'skills-lock.json').replace(/"skillPath": "skills.*/g, '') });
  assert.deepEqual(drifted(await world.json(project, 'import')), []);
  const { pdf, 'code-review': review } = pins(project);
  assert.deepEqual([pdf.commit, pdf.ref, pdf.path, review.commit], [head, 'main', 'skills/pdf', head]);
});

test('the history is read from a server that hands out single files, and from one that will not', async (t) => {
  for (const server of [{}, { v0: true, anyObject: false }]) {
    const { world, upstream, project, head } = setUp(t, UPSTREAM);
    world.commit(upstream, { 'skills/pdf/forms.md': 'changed\n' });
    const { url } = await httpGit(world, server);
    write(project, { 'skills-lock.json': skillsLock('pdf').replace('acme/skills', `${url}/github/acme/skills.git`) });
    await world.ok(project, 'import --no-place');
    assert.equal(pins(project).pdf.commit, head);
  }
});

test('a hash of version 1 that was made from a checkout with CRLF is no drift', async (t) => {
  const { world, project } = setUp(t);
  const computedHash = sha256(`SKILL.md${skillText('pdf').replaceAll('\n', '\r\n')}`);
  const pdf = { source: 'acme/skills', sourceType: 'github', computedHash };
  write(project, { 'skills-lock.json': JSON.stringify({ version: 1, skills: { pdf } }) });
  assert.deepEqual(drifted(await world.json(project, 'import')), []);
});

test('an entry that cannot be taken is named, the rest are imported, and the lock is kept', async (t) => {
  const { world, project } = setUp(t);
  const github = (source) => ({ source, sourceType: 'github', ref: null });
  const lock = (more) => ({
    'skills-lock.json': `\ufeff${JSON.stringify({ version: 1, skills: { pdf: github('acme/skills'), ...more } }, null, '\t')}`,
  });
  write(project, lock({ odd: { source: 'x', sourceType: 'mintlify' }, cut: { sourceType: 'github' } }));
  const { skipped, leftovers, kept } = await world.json(project, 'import');
  assert.deepEqual(
    [skipped.map(({ name }) => name), leftovers, kept[0].path],
    [['odd', 'cut'], [], 'skills-lock.json'],
  );

  write(project, lock({ gone: github('acme/skills'), docx: github('acme/skills'), far: github('acme/none') }));
  const { status, stderr } = await world.run(project, 'import');
  assert.match(stderr, /skipped gone: acme\/skills has no skill gone.*skipped far: cannot fetch acme\/none/s);
  assert.deepEqual([status, names(project)], [1, ['docx', 'pdf']]);
});

test('a coding-owl lock keeps its commit and its name for the skill', async (t) => {
  const { world, upstream, project, head } = setUp(t, { 'SKILL.md': skillText('upstream-name') });
  world.commit(upstream, { 'later.md': 'later' });
  const lock = `apiVersion: codingowl.dev/v1\nskills:\n  owl:\n    source: github.com/acme/skills\n    ref: main\n    commit: ${head}\n    digest: sha256:abc\n`;
  write(project, { '.coding-owl.lock.yaml': lock });
  assert.deepEqual(drifted(await world.json(project, 'import')), []);
  const { digest: _, ...pin } = pins(project).owl;
  assert.deepEqual(pin, { source: 'acme/skills', ref: 'main', commit: head, path: '.', renamed_from: 'upstream-name' });
  assert.equal(read(project, '.coding-owl.lock.yaml'), lock);
});

test('a missing or unknown file is refused', async (t) => {
  const { world, project } = setUp(t);
  await world.fails(project, 'import', /has none of skills-lock.json/);
  write(project, { 'other.json': '{"name": "x"}', 'cut.json': '{"skills": {', 'empty.json': '{"skills": {}}' });
  await world.fails(project, 'import nothing.json', /there is no file/);
  await world.fails(project, 'import other.json', /not a lock that can be imported/);
  await world.fails(project, 'import cut.json', /cut.json:1: /);
  await world.fails(project, 'import empty.json', /names no skill/);
});

test('an import starts no more git processes for twelve skills than for three', async (t) => {
  const counts = [];
  for (const count of [3, 12]) {
    const all = Array.from({ length: count }, (_, at) => `s${at}`);
    const { world, project } = setUp(t, skills(...all));
    const entry = (name) => [name, { source: 'acme/skills', sourceType: 'github' }];
    world.commit(project, {
      'skills-lock.json': JSON.stringify({ version: 1, skills: Object.fromEntries(all.map(entry)) }),
      ...Object.fromEntries(all.map((name) => [`.claude/skills/${name}/SKILL.md`, skillText(name)])),
    });
    const { stderr } = await world.ok(project, 'import --no-place --verbose');
    assert.equal(Object.keys(pins(project)).length, count);
    counts.push(stderr.match(/git exited/g).length);
  }
  assert.equal(counts[1], counts[0]);
});
