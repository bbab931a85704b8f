import assert from 'node:assert/strict';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { read, skillText, write } from '../helpers/world.ts';
import { finish, pdfCopy, serveWeb, skillsLock, UPSTREAM } from './import-world.ts';
import { bothFiles, coldCache, pins, setUp } from './pinned.ts';

const LINK = { link: '../../.agents/skills/pdf' };
const PATCH = '.skillmount/patches/pdf.patch';

/** A project that installed `pdf`, and has committed these files. Upstream has moved on since. */
function installed(t, files) {
  const made = setUp(t, UPSTREAM);
  made.world.commit(made.upstream, { 'skills/pdf/SKILL.md': skillText('pdf', 'v2') });
  made.world.commit(made.project, { 'skills-lock.json': skillsLock('pdf'), ...files });
  return made;
}

for (const [kind, ignored] of Object.entries({ committed: '', ignored: 'pdf\n' })) {
  test(`the printed commands move a project with ${kind} copies over, with its agents and its edit`, async (t) => {
    const { world, project, head } = installed(t, {
      '.gitignore': ignored,
      ...pdfCopy('.agents/skills', { 'forms.md': 'mine\n', 'new.md': 'new\n', 'alias.md': null, 'Windows.md': null }),
      ...pdfCopy('.roo/skills'),
      '.claude/skills/pdf': LINK,
      '.claude/skills/mine/SKILL.md': skillText('mine'),
      '.windsurf/skills/pdf': LINK.link,
      'skills/pdf/SKILL.md': skillText('pdf', 'our own'),
      'src/a': '',
    });
    const cwd = join(project, 'src');
    await finish(world, cwd, (await world.ok(cwd, 'import')).stdout);
    assert.equal(pins(project).pdf.commit, head);
    assert.deepEqual(read(project, PATCH).match(/(?<=^diff --git a\/)\S+/gm), ['Windows.md', 'forms.md', 'new.md']);
    assert.deepEqual(
      ['.claude/skills/mine', 'skills/pdf', 'skills-lock.json'].map((path) => existsSync(join(project, path))),
      [true, true, false],
    );

    world.commit(project);
    const other = world.worktree(project, 'other');
    await world.ok(other, 'place', coldCache(world));
    for (const folder of ['.agents', '.claude', '.roo', '.windsurf'])
      assert.equal(read(other, folder, 'skills/pdf/forms.md'), 'mine\n');
    assert.equal(world.changes(project) + world.changes(other), '');

    await world.ok(project, 'update');
    assert.deepEqual(
      ['SKILL.md', 'forms.md'].map((file) => read(project, '.roo/skills/pdf', file)),
      [skillText('pdf', 'v2'), 'mine\n'],
    );
  });
}

test('what a checkout or a tool does to a copy is no edit', async (t) => {
  const crlf = skillText('pdf').replaceAll('\n', '\r\n');
  const changes = { 'SKILL.md': crlf, 'scripts/fill.sh': '#!/bin/sh\n', '__pycache__/a.pyc': 'x' };
  const { world, project } = installed(t, pdfCopy('.claude/skills', changes));
  const { skills, leftovers, agents } = await world.json(project, 'import');
  assert.deepEqual([skills[0].patch, leftovers, agents], [undefined, ['skills-lock.json', '.claude/skills/pdf'], []]);
});

test('an ignored copy of another upstream version is no edit', async (t) => {
  const copy = pdfCopy('.claude/skills', { 'SKILL.md': skillText('pdf', 'v2') });
  const { world, project, head } = installed(t, { '.gitignore': '.claude\n', ...copy });
  const [pdf] = (await world.json(project, 'import')).skills;
  assert.deepEqual([pdf.commit, pdf.patch], [head, undefined]);
});

test('with no hash, an edit is measured against the version that is most like the copy', async (t) => {
  const { world, project, head } = installed(t, {
    ...pdfCopy('.claude/skills', { 'forms.md': 'mine\n' }),
    'skills-lock.json': skillsLock('pdf').replace(/[0-9a-f]{64}/, ''),
  });
  await world.ok(project, 'import');
  assert.deepEqual(
    [pins(project).pdf.commit, read(project, PATCH).match(/^diff.*/gm)],
    [head, ['diff --git a/forms.md b/forms.md']],
  );
});

test('a copy that holds anything which no pin or patch does is never named for removal', async (t) => {
  const { world, project } = installed(t, {
    '.gitignore': '*.key\n',
    ...pdfCopy('.agents/skills', { 'forms.md': 'mine\n', 'api.key': 'secret', '.env': 'secret' }),
    ...pdfCopy('.kode/skills', { 'notes.md': { link: '../../../README.md' } }),
    ...pdfCopy('.roo/skills', { 'forms.md': 'another edit\n' }),
    '.claude/skills/pdf': LINK,
  });
  const { kept, leftovers, commands } = await world.json(project, 'import');
  assert.deepEqual([leftovers, commands], [[], []]);
  assert.deepEqual(
    kept.slice(1).map(({ path, reason }) => `${path}: ${reason}`),
    [
      '.agents/skills/pdf: no patch should hold its .env, api.key',
      '.claude/skills/pdf: it links to .agents/skills/pdf',
      '.kode/skills/pdf: no patch should hold its notes.md',
      '.roo/skills/pdf: its edits are not those of .agents/skills/pdf, which are in the patch',
    ],
  );
  assert.doesNotMatch(read(project, PATCH), /secret/);

  await finish(world, project, (await world.ok(project, 'import')).stdout);
  assert.equal(read(project, '.git/kept-skills/.agents/skills/pdf/api.key'), 'secret');
  assert.equal(read(project, '.git/kept-skills/.roo/skills/pdf/forms.md'), 'another edit\n');
  assert.equal(read(project, '.roo/skills/pdf/forms.md'), 'mine\n');
});

test('where the source has lost the installed version, the skill has drifted and its copy is kept', async (t) => {
  for (const [body, reason] of Object.entries({ v1: /is unedited/, mine: /may hold edits/ })) {
    const { world, project } = setUp(t);
    const { url, files } = await serveWeb(world);
    files['/.well-known/skills/site/SKILL.md'] = skillText('site', 'v2');
    const lock = skillsLock('site').replace(/http:[^"]+/, url);
    write(project, { 'skills-lock.json': lock, '.claude/skills/site/SKILL.md': skillText('site', body) });
    const {
      skills: [site],
      kept,
      leftovers,
    } = await world.json(project, 'import');
    assert.deepEqual([site.drifted, site.patch, leftovers], [true, undefined, []]);
    assert.match(kept[1].reason, reason);
  }
});

test('importing again changes nothing, before the copies go or after', async (t) => {
  const { world, project } = installed(t, pdfCopy('.claude/skills', { 'forms.md': 'mine\n' }));
  await world.ok(project, 'import');
  const first = bothFiles(project);
  await finish(world, project, (await world.ok(project, 'import')).stdout);
  write(project, { 'skills-lock.json': skillsLock('pdf') });
  assert.deepEqual((await world.json(project, 'import')).leftovers, ['skills-lock.json']);
  assert.deepEqual(bothFiles(project), first);
});

test('import says so if git ignores the patch that holds an edit', async (t) => {
  const { world, project } = installed(t, {
    '.gitignore': '*.patch\n',
    ...pdfCopy('.agents/skills', { 'forms.md': 'mine\n' }),
  });
  assert.match((await world.ok(project, 'import')).stderr, /git add --force .*pdf.patch/);
});
