import assert from 'node:assert/strict';
import { existsSync, renameSync, rmSync } from 'node:fs';
import { test } from 'node:test';
import { gitDaemon, httpGit } from '../helpers/git-servers.ts';
import { read, skills, skillText, write } from '../helpers/world.ts';
import { bothFiles, coldCache, entries, LOCK, MANIFEST, names, pins, setUp, VECTOR } from './pinned.ts';

/** Adds each source to an empty manifest, and checks the one entry that it gives. */
async function addEach(world, project, cases) {
  for (const [source, expected] of cases) {
    write(project, { [MANIFEST]: null, [LOCK]: null });
    await world.ok(project, ['add', source, ...(/@pdf$/.test(source) ? [] : ['--all'])]);
    assert.deepEqual(entries(project), [expected], source);
  }
}

test('shorthands name a repository, a folder, a skill and a ref', async (t) => {
  const { world, upstream, project } = setUp(t);
  world.git(upstream, 'branch', 'next');
  world.repo('gitlab/group/sub/tools.git', skills('pdf'));
  const both = { source: 'acme/skills', ref: 'main', select: ['docx', 'pdf'] };
  const pdf = { ...both, select: ['pdf'] };
  await addEach(world, project, [
    ['acme/skills', both],
    ['acme/skills/skills/pdf', { ...pdf, path: 'skills/pdf' }],
    ['acme/skills@pdf', pdf],
    ['acme/skills#next', { ...both, ref: 'next' }],
    ['acme/skills#next@pdf', { ...pdf, ref: 'next' }],
    ['github.com/acme/skills', both],
    ['github:acme/skills', both],
    ['gitlab:group/sub/tools', { ...pdf, source: 'gitlab:group/sub/tools' }],
  ]);
});

test("a browser's URL keeps its host, and the remote says where its ref ends", async (t) => {
  const { world, project } = setUp(t);
  const repo = world.repo('group/sub/tools', skills('pdf', 'docx'));
  world.git(repo, 'clone', '-q', '--bare', '.', world.path('team/tools'));
  for (const folder of [repo, world.path('team/tools')]) {
    world.git(folder, 'branch', 'feature/skills/x');
    world.git(folder, 'tag', 'feature');
  }
  const commit = world.git(repo, 'rev-parse', 'HEAD');
  const { url } = await httpGit(world);
  const pdf = { source: `${url}/team/tools`, ref: 'main', path: 'skills/pdf', select: ['pdf'] };
  await addEach(world, project, [
    [`${url}/team/tools/tree/main/skills/pdf/`, pdf],
    [`${url}/team/tools/blob/main/skills/pdf/SKILL.md?plain=1#L3`, pdf],
    [`${url}/team/tools/tree/${commit}/skills/pdf`, { ...pdf, ref: commit }],
    [`${url}/team/tools/tree/feature/skills/x/skills/pdf`, { ...pdf, ref: 'feature/skills/x' }],
    [`${url}/team/tools/tree/feature/skills/pdf`, { ...pdf, ref: 'feature' }],
    [`${url}/team/tools?tab=readme-ov-file#readme`, { source: pdf.source, ref: 'main', select: ['docx', 'pdf'] }],
    [`${url}/group/sub/tools/-/tree/main/skills/pdf?ref_type=heads`, { ...pdf, source: `${url}/group/sub/tools` }],
  ]);
});

test('git://, file:// and http URLs without .git are fetched', async (t) => {
  const { world, project } = setUp(t);
  world.repo('tools', skills('pdf'));
  world.repo('my tools', skills('pdf'));
  const urls = [
    `${await gitDaemon(world)}/tools`,
    `${(await httpGit(world)).url}/tools`,
    `file://${world.dir}/my%20tools`,
  ];
  await addEach(
    world,
    project,
    urls.map((source) => [source, { source, ref: 'main', select: ['pdf'] }]),
  );
});

test('a remote that is itself shallow takes two fetches', async (t) => {
  const { world, upstream, project } = setUp(t);
  world.commit(upstream, skills('xlsx'));
  world.git(world.dir, 'clone', '-q', '--bare', '--depth=1', `file://${upstream}`, 'shallow');
  const trace = world.path('trace');

  await world.ok(project, `add ${await gitDaemon(world, { filter: true })}/shallow --all`, {
    env: { GIT_TRACE: trace },
  });

  assert.deepEqual(names(project), ['docx', 'pdf', 'xlsx']);
  assert.equal(read(trace).match(/built-in: git (clone|fetch) /g).length, 2);
});

test("a marketplace's manifests, README and links come in the same fetch as its skills", async (t) => {
  const { world, project } = setUp(t);
  world.repo('market', {
    '.claude-plugin/marketplace.json': JSON.stringify({ plugins: [{ name: 'office', source: './office' }] }),
    'office/.claude-plugin/plugin.json': JSON.stringify({ name: 'office', skills: ['./skills/pdf'] }),
    'office/skills/pdf/SKILL.md': skillText('pdf'),
    'office/skills/pdf/again.md': { link: 'SKILL.md' },
    'README.md': 'Skills for the office',
    'CLAUDE.md': { link: 'README.md' },
  });
  const env = { GIT_TRACE: world.path('trace') };

  await world.ok(project, `add ${await gitDaemon(world, { filter: true })}/market --all`, { env });

  assert.deepEqual(names(project), ['pdf']);
  assert.equal(read(env.GIT_TRACE).match(/built-in: git (clone|fetch) /g).length, 2);
});

test('two spellings of one repository share an entry', async (t) => {
  const { world, project } = setUp(t);
  await world.ok(project, 'add acme/skills@pdf');
  await world.ok(project, 'add https://github.com/acme/skills.git --all');
  assert.deepEqual(entries(project), [{ source: 'acme/skills', ref: 'main', select: ['docx', 'pdf'] }]);
});

test('a ref that is not there is refused with those that are', async (t) => {
  const { world, project } = setUp(t);
  await world.fails(project, 'add acme/skills --all --ref mian', /no branch or tag mian\nhint: did you mean main/);
  await world.fails(project, 'add acme/nothing --all', /cannot fetch acme\/nothing/);
  world.git(world.dir, 'init', '-q', 'github/acme/empty.git');
  await world.fails(project, 'add acme/empty --all', /has no default branch\nhint: It is empty/);
  assert.deepEqual(bothFiles(project), [false, false]);
});

test('a path to a repository is pinned by commit, and stored relative where it was typed so', async (t) => {
  const { world, project } = setUp(t);
  const library = world.repo('library', skills('pdf', 'docx'));
  write(library, { 'skills/pdf/draft.md': 'not committed' });
  await world.ok(write(`${project}/deep/er`, {}), 'add ../../../library --skill pdf');
  await world.ok(project, ['add', library, '--skill', 'docx']);
  const { pdf, docx } = pins(project);
  assert.deepEqual([pdf.source, docx.source], ['../library', library]);
  assert.equal(pdf.commit, world.git(library, 'rev-parse', 'HEAD'));

  world.commit(project);
  const elsewhere = world.worktree(project, 'far/away');
  await world.ok(elsewhere, 'place', coldCache(world));
  assert.equal(read(elsewhere, '.claude/skills/pdf/SKILL.md'), skillText('pdf'));
  assert.ok(!existsSync(`${elsewhere}/.claude/skills/pdf/draft.md`));
});

test('a plain folder is pinned by digest alone, and is refused once it has changed', async (t) => {
  const { world, project } = setUp(t);
  const folder = write(world.path('plain'), { ...VECTOR.files, 'a/.DS_Store': 'x', 'a/node_modules/m/SKILL.md': 'x' });
  await world.ok(project, 'add ../plain');
  assert.deepEqual(pins(project), { a: { source: '../plain', path: 'a', digest: VECTOR.digest } });
  await world.fails(project, 'add ../plain --ref main', /has no ref/, { status: 2 });
  await world.fails(project, 'add ../missing', /there is no folder/);

  world.commit(project);
  await world.ok(project, 'fetch', coldCache(world));
  write(folder, { 'a/scripts/x.sh': 'other' });
  await world.fails(project, 'fetch', /a in ..\/plain does not match the lock/, coldCache(world));
});

test('a folder of this repository is read from the base commit', async (t) => {
  const { world, project } = setUp(t);
  write(project, { 'tools/own/SKILL.md': skillText('own'), 'tools/own/.env': 'secret', '.gitignore': '.env\n' });
  assert.deepEqual(
    (await world.json(project, 'add . --list')).skills.map(({ name }) => name),
    ['own'],
  );
  await world.ok(`${project}/tools`, 'add ./own');
  assert.equal(pins(project).own.source, './tools/own');
  assert.equal(world.git(project, 'diff', '--cached', '--name-only'), '');

  world.commit(project);
  write(project, { 'tools/own/SKILL.md': skillText('own', 'edited') });
  await world.ok(project, 'place', coldCache(world));
  assert.equal(read(project, '.claude/skills/own/SKILL.md'), skillText('own'));
  assert.ok(!existsSync(`${project}/.claude/skills/own/.env`));
});

test('verify fails for a folder of this repository that was edited or deleted after it was pinned', async (t) => {
  const { world, project } = setUp(t);
  write(project, { 'tools/a/SKILL.md': skillText('a'), 'tools/b/SKILL.md': skillText('b') });
  await world.ok(project, 'add ./tools --skill a --as first');
  await world.ok(project, 'add ./tools --skill b');
  const edited = async () => {
    const { status, stdout } = await world.run(project, 'verify --json', coldCache(world));
    const found = JSON.parse(stdout).disagreements.map(({ name }) => name);
    assert.equal(status, found.length > 0 ? 1 : 0);
    return found;
  };
  world.commit(project);
  assert.deepEqual(await edited(), []);
  world.commit(project, { 'tools/a/notes.md': 'new' });
  assert.deepEqual(await edited(), ['first']);
  await world.ok(project, 'update first');
  assert.deepEqual(await edited(), []);
  world.commit(project, { 'docs/a': '' });
  world.git(project, 'sparse-checkout', 'set', 'docs');
  assert.deepEqual(await edited(), []);
  world.git(project, 'sparse-checkout', 'disable');
  world.commit(project, { tools: null });
  assert.deepEqual(await edited(), ['b', 'first']);
});

test('a source or ref that git would take for an option or a command is refused', async (t) => {
  const { world, project } = setUp(t);
  const touch = `touch ${world.path('ran')}`;
  const calls = [
    ['--', `--upload-pack=${touch}`],
    [`ext::sh -c ${touch}`],
    ['fd::1'],
    ['ssh://-oProxyCommand=x/repo'],
    ['acme/skills#--upload-pack=x'],
    ['acme/skills', `--ref=--upload-pack=${touch}`],
    ['acme/skills', '--path', '../x'],
  ];
  for (const call of calls)
    await world.fails(project, ['add', '--all', ...call], /is not a (source|ref|path)/, { status: 2 });
  write(project, { [MANIFEST]: `skills:\n  - source: "ext::${touch}"\n` });
  await world.fails(project, 'update', /\.skillmount\.yaml:2: .*is not a source/);
  assert.ok(!existsSync(world.path('ran')));
});

test('a commit that is no longer a tip is placed, and a cached one needs no upstream', async (t) => {
  const { world, upstream, project } = setUp(t);
  await world.ok(project, 'add acme/skills@pdf');
  world.commit(project);
  world.commit(upstream, { 'skills/pdf/SKILL.md': skillText('pdf', 'v2') });
  const other = world.worktree(project, 'other');
  await world.ok(other, 'place', coldCache(world));
  assert.equal(read(other, '.claude/skills/pdf/SKILL.md'), skillText('pdf'));

  rmSync(upstream, { recursive: true });
  await world.ok(project, 'place', { env: { GIT_TRACE: world.path('trace') } });
  assert.equal(read(project, '.claude/skills/pdf/SKILL.md'), skillText('pdf'));
  assert.doesNotMatch(read(world.path('trace')), /git (fetch|clone|ls-remote)/);
});

test('a Git LFS pointer is never pinned as if it were the file', async (t) => {
  const pointer = `version https://git-lfs.github.com/spec/v1\noid sha256:${'a'.repeat(64)}\nsize 12345\n`;
  const { world, project } = setUp(t, { ...skills('pdf', 'docx'), 'skills/pdf/font.ttf': pointer });
  await world.fails(project, 'add acme/skills@pdf', /pdf\/font.ttf is a Git LFS pointer/);
  for (let round = 0; round < 2; round++) {
    assert.match((await world.ok(project, 'add acme/skills --all')).stderr, /skipped: pdf\/font.ttf is a Git LFS/);
    assert.deepEqual(names(project), ['docx']);
  }
});

test("the digest does not follow the user's git settings, the attributes, the locale or the time zone", async (t) => {
  const attributes = '* text eol=crlf ident\n*.sh export-ignore\n';
  const { world, project } = setUp(t, { ...VECTOR.files, '.gitattributes': attributes });
  for (const setting of ['core.autocrlf', 'transfer.fsckObjects'])
    world.git(project, 'config', '--global', setting, 'true');
  const env = { LC_ALL: 'tr_TR.UTF-8', LANGUAGE: 'de', TZ: 'Pacific/Chatham' };
  await world.ok(project, 'add acme/skills', { env });
  assert.equal(pins(project).a.digest, VECTOR.digest);

  // In the user's own repository too, where the checkout has CRLF.
  write(project, { ...VECTOR.files, 'a/SKILL.md': VECTOR.files['a/SKILL.md'].replaceAll('\n', '\r\n') });
  renameSync(`${project}/${MANIFEST}`, world.path('old'));
  rmSync(`${project}/${LOCK}`);
  await world.ok(project, 'add ./a', { env });
  assert.equal(pins(project).a.digest, VECTOR.digest);
});

test('add leaves a pin where it is, unless a ref is spelt out', async (t) => {
  const { world, upstream, project, head } = setUp(t);
  await world.ok(project, 'add acme/skills@pdf');
  const later = world.commit(upstream, { 'skills/pdf/new.md': 'new' });
  assert.match((await world.ok(project, 'add acme/skills --all')).stdout, /pinned already.*: pdf/);
  assert.deepEqual([pins(project).pdf.commit, pins(project).docx.commit], [head, later]);

  world.git(upstream, 'tag', 'v2');
  await world.ok(project, 'add acme/skills#v2@pdf');
  assert.equal(pins(project).pdf.commit, later);
  assert.deepEqual(entries(project), [
    { source: 'acme/skills', ref: 'main', select: ['docx'] },
    { source: 'acme/skills', ref: 'v2', select: ['pdf'] },
  ]);
});
