import assert from 'node:assert/strict';
import { test } from 'node:test';
import { ROOT, read, skills, skillText, write } from '../helpers/world.ts';
import { bothFiles, coldCache, entries, names, pins, setUp } from './pinned.ts';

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

test('skills whose content is no longer what was hashed are said to have drifted', async (t) => {
  const { world, upstream, project } = setUpSkillsCli(t);
  world.commit(upstream, {
    'skills/pdf/forms.md': 'changed\n',
    'skills/docx/new.md': 'after the tag',
    'skills/review': null,
    'moved/review/SKILL.md': skillText('Code Review'),
  });
  const { stdout } = await world.ok(project, 'import');
  assert.deepEqual(stdout.match(/\S+(?= +acme\S+ +\w+ +drifted)/g), ['pdf']);
  assert.equal(pins(project)['code-review'].path, 'moved/review');
});

test('a source that cannot be pinned is skipped aloud, and one that fails changes nothing', async (t) => {
  const { world, project } = setUp(t);
  const lock = (more) =>
    `\ufeff${JSON.stringify({ version: 1, skills: { pdf: { source: 'acme/skills', sourceType: 'github' }, ...more } }, null, '\t')}`;
  write(project, { 'skills-lock.json': lock({ gone: { source: 'acme/skills', sourceType: 'github' } }) });
  await world.fails(project, 'import', /acme\/skills has no skill gone/);
  assert.deepEqual(bothFiles(project), [false, false]);
  write(project, {
    'skills-lock.json': lock({ npm: { source: 'acme/skills', sourceType: 'node_modules', ref: null } }),
  });
  assert.match((await world.ok(project, 'import')).stderr, /skipped npm: /);
  assert.deepEqual(names(project), ['pdf']);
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

test('an APM lock keeps its commits, and update later follows the default branch where it had no ref', async (t) => {
  const { world, upstream, project, head } = setUp(t, { ...skills('pdf', 'docx', 'xlsx'), 'prompts/a.prompt.md': 'a' });
  const tools = world.git(world.repo('gitlab/team/tools', skills('lint', 'fmt')), 'rev-parse', 'HEAD');
  const next = world.commit(upstream, { 'skills/pdf/later.md': 'later' });
  const acme = (path) =>
    `- repo_url: acme/skills\n  host: github.com\n  resolved_ref: null\n  resolved_commit: ${head}\n  virtual_path: ${path}\n`;
  const others = `- repo_url: team/tools\n  host: gitlab.com\n  resolved_ref: main\n  resolved_commit: ${tools}\n  skill_subset: [lint]\n- repo_url: _local/own\n  local_path: ./own\n`;
  write(project, {
    'apm.lock.yaml': `lockfile_version: '1'\ndependencies:\n${['skills/pdf', 'skills/docx', 'prompts/a.prompt.md'].map(acme).join('')}${others}`,
    'own/SKILL.md': skillText('own'),
  });
  assert.match((await world.ok(project, 'import apm.lock.yaml')).stderr, /skipped .*a.prompt.md: it holds no skill/);
  const commits = () => Object.values(pins(project)).map(({ commit }) => commit);
  assert.deepEqual(
    [names(project), commits()],
    [
      ['docx', 'lint', 'own', 'pdf'],
      [head, tools, undefined, head],
    ],
  );

  await world.ok(project, 'update pdf');
  assert.equal((await world.ok(project, 'list')).stderr, '');
  await world.ok(project, 'update');
  assert.deepEqual([entries(project)[0].ref, commits()], ['main', [next, tools, undefined, next]]);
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
