import assert from 'node:assert/strict';
import { test } from 'node:test';
import { sha256 } from '../../cache/digest.ts';
import { httpGit } from '../helpers/git-servers.ts';
import { read, skills, skillText, write } from '../helpers/world.ts';
import { finish, fixture, pdfCopy, serveWeb, UPSTREAM } from './import-world.ts';
import { entries, names, pins, setUp } from './pinned.ts';

const apmLock = (...dependencies) => ({ 'apm.lock.yaml': JSON.stringify({ lockfile_version: '1', dependencies }) });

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

test('a lock that APM wrote is read as APM reads it', async (t) => {
  const { world, upstream, project, head } = setUp(t, UPSTREAM);
  const plugins = world.upstream('acme/plugins', {
    'plugins/dev/skills/lint/SKILL.md': skillText('lint'),
    'plugins/dev/skills/fmt/SKILL.md': skillText('fmt'),
    'skills/lint/SKILL.md': skillText('lint', 'another'),
  });
  world.commit(upstream, { 'skills/pdf/forms.md': 'later\n' });
  const { url } = await httpGit(world);
  const commits = [world.git(plugins, 'rev-parse', 'HEAD'), head];
  const lock = fixture('apm.lock.yaml')
    .replace(/port: \d+/g, `port: ${new URL(url).port}`)
    .replace(/resolved_commit: \w+/g, () => `resolved_commit: ${commits.shift()}`)
    .replace(/resolved_ref: '?[0-9a-f]{8}'?/, `resolved_ref: '${head.slice(0, 8)}'`);
  write(project, {
    'apm.lock.yaml': lock,
    'packages/outer/SKILL.md': skillText('outer'),
    'packages/inner/SKILL.md': skillText('inner'),
  });
  const { agents, skipped } = await world.json(project, 'import');
  assert.deepEqual([agents, skipped], [['universal'], []]);
  assert.deepEqual(names(project), ['code-review', 'inner', 'lint', 'outer', 'pdf']);
  const { inner, lint, pdf } = pins(project);
  assert.deepEqual([inner.source, lint.path], ['./packages/inner', 'plugins/dev/skills/lint']);
  assert.deepEqual([pdf.source, pdf.ref, pdf.commit], [`${url}/github/acme/skills`, head, head]);
  await world.ok(project, 'update');
});

test("APM's subsets may be paths, and its Azure hosts become Azure's URLs", async (t) => {
  const { world, project } = setUp(t, {
    'skills/a/grill/SKILL.md': skillText('grill', 'a'),
    'skills/b/grill/SKILL.md': skillText('grill', 'b'),
  });
  world.repo('azure/org/My Project/_git/one', skills('one'));
  world.repo('azure/old/_git/two', skills('two'));
  for (const host of ['dev.azure.com', 'org.visualstudio.com'])
    world.git(project, 'config', '--global', '--add', `url.file://${world.dir}/azure/.insteadOf`, `https://${host}/`);
  write(
    project,
    apmLock(
      { repo_url: 'acme/skills', skill_subset: ['b/grill'] },
      { repo_url: 'org/My Project/one', host: 'dev.azure.com' },
      { repo_url: 'org/old/two', host: 'org.visualstudio.com' },
    ),
  );
  await world.ok(project, 'import');
  const { grill, one, two } = pins(project);
  assert.deepEqual(
    [grill.path, one.source, two.source],
    ['skills/b/grill', 'https://dev.azure.com/org/My%20Project/_git/one', 'https://org.visualstudio.com/old/_git/two'],
  );
});

test("a package of APM's registry is pinned by its URL if it matches its hash, and is otherwise named", async (t) => {
  const { world, project } = setUp(t);
  const { url, files } = await serveWeb(world);
  const hash = `sha256:${sha256(files['/zipped.tar.gz'])}`;
  const from = (name, file) => ({
    repo_url: name,
    source: 'registry',
    resolved_url: file && url + file,
    resolved_hash: hash,
  });
  write(project, apmLock(from('acme/zipped', '/zipped.tar.gz'), from('acme/kit', '/kit.tgz'), from('acme/skills')));
  const { stderr } = await world.run(project, 'import');
  assert.match(stderr, /skipped acme\/skills: it comes from a registry.*kit.tgz does not match the hash in the lock/s);
  assert.deepEqual(names(project), ['zipped']);
});

test('a link that APM rewrote is no edit, and its lock stays while it has prompts', async (t) => {
  const { world, project, head } = setUp(t);
  const [file, rewritten] = ['.github/skills/pdf/SKILL.md', skillText('pdf', '[a](../../apm_modules/a.md)')];
  const lock = apmLock({
    repo_url: 'acme/skills',
    resolved_commit: head,
    deployed_files: ['.github/prompts/a.prompt.md', '.github/skills/pdf'],
    deployed_file_hashes: { [file]: `sha256:${sha256(rewritten)}` },
  });
  world.commit(project, { ...lock, 'apm.yml': 'name: p\n', [file]: rewritten });
  const {
    skills: [pdf, ...others],
    agents,
    leftovers,
    kept,
  } = await world.json(project, 'import');
  assert.deepEqual([pdf.patch, others, agents], [undefined, [], ['github-copilot']]);
  assert.deepEqual([leftovers, kept.map(({ path }) => path)], [['.github/skills/pdf'], ['apm.lock.yaml', 'apm.yml']]);
});

test("dotagents' files are imported at their commits, and its ignored copies and linked folder give way", async (t) => {
  const { world, upstream, project, head } = setUp(t, UPSTREAM);
  world.git(upstream, 'tag', 'v1');
  world.commit(upstream, { 'skills/pdf/forms.md': 'later\n' });
  world.commit(project, {
    '.gitignore': 'agents.lock\n.agents/.gitignore\n',
    '.agents/.gitignore': '/skills/pdf/\n',
    '.claude/skills': { link: '../.agents/skills' },
    'agents.toml': `\ufeff${fixture('agents.toml').replaceAll('\n', '\r\n')}`,
    'agents.lock': fixture('agents.lock').replace(/[0-9a-f]{40}/g, head),
    'tools/local/SKILL.md': skillText('local'),
    ...pdfCopy('.agents/skills', { 'forms.md': 'mine\n', 'metadata.json': '{}\n', 'shared.md': { link: '/gone' } }),
  });
  await finish(world, project, (await world.ok(project, 'import')).stdout);
  const { pdf, docx, local } = pins(project);
  assert.deepEqual([pdf.commit, docx.commit, docx.ref, local.source], [head, head, 'v1', './tools/local']);
  assert.match(read(project, '.skillmount.yaml'), /agents: \[claude-code, codex\]/);
  assert.equal(read(project, '.claude/skills/pdf/forms.md'), 'mine\n');
});

test("without dotagents' lock its manifest is followed, and a skill kept in place stays", async (t) => {
  const { world, upstream, project, head } = setUp(t, skills('pdf', 'docx', 'xlsx'));
  world.git(upstream, 'tag', 'v1');
  world.commit(upstream, skills('later'));
  const toml = `version = 1
[[skills]]
name = "*"
source = "acme/skills@v1"
exclude = ["xlsx"]
[[skills]]
name = "own"
source = "path:.agents/skills/own"
`;
  write(project, { 'agents.toml': toml, '.agents/skills/own/SKILL.md': skillText('own') });
  const { leftovers, skipped } = await world.json(project, 'import');
  assert.deepEqual([names(project), pins(project).pdf.commit], [['docx', 'pdf'], head]);
  assert.deepEqual([leftovers, skipped[0].name], [[], 'own']);
  write(project, { 'agents.toml': 'version = 1\n[[skills]\n' });
  await world.fails(project, 'import agents.toml', /agents.toml:2: /);
});
