import assert from 'node:assert/strict';
import { test } from 'node:test';
import { addressOf, parseSource } from '../../resolver/source/grammar.ts';
import { listVersions } from '../../resolver/source/open.ts';
import { withContext } from '../../support/context.ts';
import { httpGit } from '../helpers/git-servers.ts';
import { npmRegistry, webServer } from '../helpers/web.ts';
import { read, skills, skillText, write } from '../helpers/world.ts';
import { coldCache, entries, LOCK, names, pins, setUp } from './pinned.ts';

test('each way to write a source is read as its kind, repository, ref and folder', () => {
  const hub = 'https://github.com/o/r';
  const page = (source, refAndPath) => ({ kind: 'git', source, refAndPath });
  const file = (source) => [source, { kind: 'file', source }];
  const cases = [
    [
      'https://dev.azure.com/o/p/_git/r?path=/skills/pdf&version=GBdev&_a=contents',
      { kind: 'git', source: 'https://dev.azure.com/o/p/_git/r', ref: 'dev', path: 'skills/pdf' },
    ],
    ['https://tfs.example.com/c/p/_git/r#v2', { kind: 'git', source: 'https://tfs.example.com/c/p/_git/r', ref: 'v2' }],
    ['https://bitbucket.org/o/r/src/main/skills/pdf/', page('https://bitbucket.org/o/r', 'main/skills/pdf')],
    [
      'https://git.example.com/projects/P/repos/r/browse/pdf?at=refs%2Fheads%2Fdev',
      { kind: 'git', source: 'https://git.example.com/scm/P/r.git', ref: 'refs/heads/dev', path: 'pdf' },
    ],
    ['https://gitea.example.com/o/r/src/branch/main/pdf', page('https://gitea.example.com/o/r', 'main/pdf')],
    ['https://codeberg.org/o/r/raw/tag/v1/pdf/SKILL.md', page('https://codeberg.org/o/r', 'v1/pdf/SKILL.md')],
    ['https://raw.githubusercontent.com/o/r/refs/heads/main/pdf/SKILL.md', page(hub, 'main/pdf/SKILL.md')],
    [`${hub}/raw/main/pdf/SKILL.md`, page(hub, 'main/pdf/SKILL.md')],
    [`${hub}/blob/main/README.md`, page(hub, 'main/README.md')],
    [
      'https://mirror.example.com/https://github.com/o/r/tree/main/pdf',
      page('https://mirror.example.com/https://github.com/o/r', 'main/pdf'),
    ],
    [
      'https://huggingface.co/spaces/o/r/blob/main/SKILL.md',
      page('https://huggingface.co/spaces/o/r', 'main/SKILL.md'),
    ],
    ['git@github.com:o/r.git/tree/main/pdf', page('git@github.com:o/r.git', 'main/pdf')],
    ['https://www.github.com/o/r/issues/3', { kind: 'git', source: hub }],
    ['https://gitlab.com/group/sub/src/r', { kind: 'git', source: 'https://gitlab.com/group/sub/src/r' }],
    ['https://skills.sh/o/r/pdf', { kind: 'git', source: 'o/r', skill: 'pdf' }],
    ['https://skills.sh/p/pack', { kind: 'url', source: 'https://skills.sh/p/pack' }],
    ['o/r@v1.0.0', { kind: 'git', source: 'o/r', ref: 'v1.0.0', refAfterAt: true }],
    ['o/r#^1.4', { kind: 'git', source: 'o/r', ref: '^1.4' }],
    ['o/x.skill', { kind: 'git', source: 'o/x.skill' }],
    [`${hub}.skill`, { kind: 'git', source: `${hub}.skill` }],
    ['x.skill', { kind: 'local', source: './x.skill' }],
    ['npm:@o/r@>=1.2 <2', { kind: 'npm', source: 'npm:@o/r', ref: '>=1.2 <2' }],
    ['oci:host/x', { kind: 'unknown', source: 'oci:host/x' }],
    [
      'https://example.com/docs/.well-known/skills/pdf/',
      { kind: 'site', source: 'https://example.com/docs', path: 'pdf' },
    ],
    [`${hub}/blob/main/x.skill`, { kind: 'file', source: `${hub}/raw/main/x.skill` }],
    file(`${hub}/releases/latest/download/x`),
    file(`${hub}/archive/refs/tags/v1.zip`),
    file('https://codeload.github.com/o/r/zip/main'),
    file('https://gitlab.com/o/r/-/archive/main/r-main.tar.gz'),
    file('https://raw.githubusercontent.com/o/r/main/skill.md'),
    file('https://example.com/docs/SKILL.md'),
  ];
  for (const [typed, expected] of cases) {
    const { url: _, query: __, ...spec } = parseSource(typed);
    assert.deepEqual(spec, expected, typed);
  }
});

test('every spelling of a repository has one address, and a path or an ambiguous URL has none', () => {
  for (const source of [
    'Acme/Skills',
    'https://me:pw@GitHub.com:443/acme/skills.git/',
    'git@github.com:acme/skills.git',
    'ssh://git@github.com:22/acme/skills',
  ])
    assert.equal(addressOf(source), 'github.com/acme/skills', source);
  assert.equal(addressOf('https://git.example.com:8443/Team/x'), 'git.example.com:8443/Team/x');
  assert.equal(addressOf('https://example.com/acme/%2e%2e/evil'), 'example.com/evil');
  assert.equal(addressOf('npm:@acme/x@1'), 'npm:@acme/x');
  for (const source of [
    './x',
    '/x',
    'file:///x',
    'file://host/x',
    'git@host:acme/../evil',
    'https://host/acme/..%2fevil',
  ])
    assert.equal(addressOf(source), undefined, source);
});

test("a short commit id is pinned in full, and Azure's page gives its branch and folder", async (t) => {
  const { world, upstream, project, head } = setUp(t);
  world.commit(upstream, skills('xlsx'));
  await world.ok(project, `add acme/skills#${head.slice(0, 7)}@pdf`);
  assert.deepEqual([pins(project).pdf.ref, pins(project).pdf.commit], [head, head]);
  await world.fails(project, 'add acme/skills#0000000@docx', /has no branch or tag 0000000/);

  world.git(world.dir, 'clone', '-q', '--bare', upstream, 'org/_git/tools');
  world.git(world.path('org/_git/tools'), 'branch', 'dev', head);
  const source = `${(await httpGit(world)).url}/org/_git/tools`;
  await world.ok(project, ['add', `${source}?path=/skills/docx&version=GBdev`]);
  assert.deepEqual(entries(project)[1], { source, ref: 'dev', path: 'skills/docx', select: ['docx'] });
  assert.equal(pins(project).docx.commit, head);
});

test('credentials and insteadOf under includeIf "gitdir:" apply in the projects that it names, and no others', async (t) => {
  const { world, project: outside } = setUp(t);
  const { url } = await httpGit(world, { auth: 'me:secret' });
  write(world.user, {
    '.gitconfig': `${read(world.user, '.gitconfig')}[includeIf "gitdir:~/work/"]\npath = work.config\n`,
    'work.config': `[url "${url}/github/acme/"]\ninsteadOf = https://github.com/work/\n[credential]\nhelper = "!f() { echo username=me; echo password=secret; }; f"\n`,
  });
  await world.ok(world.repo('user/work/app'), 'add work/skills@pdf');
  await world.fails(outside, 'add work/skills@pdf', /cannot fetch work\/skills/);
});

test("under allow_sources, git's redirect is followed only to a URL on the list", async (t) => {
  const { world, project } = setUp(t);
  const other = await webServer(world);
  const moved = { '/github/acme/old/': '/github/acme/skills.git/', '/github/acme/gone/': `${other.url}/x/` };
  const intercept = ({ url }, response) => {
    const from = Object.keys(moved).find((prefix) => url.startsWith(prefix));
    return from && response.writeHead(301, { location: url.replace(from, moved[from]) }).end();
  };
  const { url, host } = await httpGit(world, { intercept });
  write(world.user, { '.config/skillmount/config.yaml': `allow_sources: ${host}/github/acme\n` });
  for (const SKILLMOUNT_GIT of ['', 'builtin']) {
    await world.ok(project, `add ${url}/github/acme/old --all`, { env: { SKILLMOUNT_GIT } });
    await world.fails(project, `add ${url}/github/acme/gone --all`, /\/x is not among the allowed/, {
      env: { SKILLMOUNT_GIT },
    });
  }
  assert.deepEqual(other.seen, []);
});

/** Commits submodules, given as `{ path: [url, commit] }`. */
function addSubmodules(world, repo, submodules) {
  const listed = Object.entries(submodules);
  write(repo, {
    '.gitmodules': listed.map(([path, [url]]) => `[submodule "${path}"]\n\tpath = ${path}\n\turl = ${url}\n`).join(''),
  });
  world.git(repo, 'add', '.gitmodules');
  for (const [path, [, commit]] of listed)
    world.git(repo, 'update-index', '--add', '--cacheinfo', `160000,${commit},${path}`);
  world.git(repo, 'commit', '-q', '-m', 'submodules');
  return world.git(repo, 'rev-parse', 'HEAD');
}

test('a skill in a submodule is pinned at the commit that the source names', async (t) => {
  const { world, upstream, project } = setUp(t, skills('pdf'));
  const deep = world.upstream('other/deep', { 'SKILL.md': skillText('deep') });
  const lib = world.upstream('acme/lib', skills('inner'));
  const named = addSubmodules(world, lib, {
    'skills/deep': ['git@github.com:other/deep.git', world.git(deep, 'rev-parse', 'HEAD')],
  });
  write(lib, { 'skills/inner/SKILL.md': skillText('inner', 'v2') });
  world.git(lib, 'commit', '-qm', 'later', 'skills/inner');
  addSubmodules(world, upstream, { 'skills/lib': ['../lib.git', named] });

  await world.ok(project, 'add acme/skills --all');
  const { deep: nested, inner, pdf } = pins(project);
  assert.deepEqual(
    [nested.submodules, inner.submodules, pdf.submodules],
    [['skills/lib/skills/deep'], ['skills/lib'], undefined],
  );
  assert.match(read(project, LOCK), /^version: 2$/m);
  world.commit(project);
  await world.ok(project, 'place', coldCache(world));
  assert.equal(read(project, '.claude/skills/inner/SKILL.md'), skillText('inner'));
  assert.equal(read(project, '.claude/skills/deep/SKILL.md'), skillText('deep'));
});

test('a vendored submodule is searched only for a skill that is named, and update follows it', async (t) => {
  const { world, upstream, project } = setUp(t, skills('pdf'));
  const lib = world.upstream('acme/lib', skills('inner'));
  const at = (commit) => ({
    'vendor/lib': ['https://github.com/acme/lib.git', commit],
    'skills/pdf/lib': ['../lib.git', commit],
  });
  addSubmodules(world, upstream, at(world.git(lib, 'rev-parse', 'HEAD')));
  await world.ok(project, 'add acme/skills --all');
  assert.deepEqual(names(project), ['pdf']);
  assert.match(read(project, LOCK), /^version: 1$/m);

  await world.ok(project, 'add acme/skills@inner');
  addSubmodules(world, upstream, at(world.commit(lib, { 'skills/inner/SKILL.md': skillText('inner', 'v2') })));
  await world.ok(project, 'update');
  assert.equal(read(project, '.claude/skills/inner/SKILL.md'), skillText('inner', 'v2'));
});

test('a submodule cannot choose a local path or another transport, and another host gets no password', async (t) => {
  const { world, upstream, project } = setUp(t, skills('pdf'));
  const own = world.repo('own', skills('private'));
  const commit = world.git(own, 'rev-parse', 'HEAD');
  const [server, other] = [await httpGit(world, { auth: 'me:secret' }), await webServer(world, {}, { token: 'x' })];
  const urls = [
    own,
    `file://${own}`,
    `ext::sh -c touch% ${world.path('ran')}`,
    `git://${other.host}/own`,
    `ssh://${other.host}/own`,
    '-u./x',
    `${other.url}/own`,
  ];
  addSubmodules(world, upstream, Object.fromEntries(urls.map((url, at) => [`skills/s${at}`, [url, commit]])));
  const { stderr } = await world.ok(project, `add http://me:secret@${server.host}/github/acme/skills.git --all`);
  assert.deepEqual(names(project), ['pdf']);
  assert.equal(stderr.match(/is a local path or needs another transport/g).length, urls.length - 1);
  assert.deepEqual(
    other.seen.map(({ authorization }) => authorization),
    [undefined],
  );
});

test("a source's versions are listed with their dates", async (t) => {
  const { world, upstream } = setUp(t);
  const day = (number) => new Date(Date.UTC(2020, 0, number));
  const on = (number, action) => {
    world.env.GIT_COMMITTER_DATE = day(number).toISOString();
    return action();
  };
  world.git(upstream, 'checkout', '-q', '--orphan', 'dated');
  const commits = [1, 2, 3, 4].map((number) => ({
    commit: on(number, () => world.commit(upstream)),
    date: day(number),
  }));
  world.git(upstream, 'tag', 'v1.0.0', commits[1].commit);
  on(9, () => world.git(upstream, 'tag', '-am', 'release', 'v1.1.0', commits[2].commit));
  const registry = await npmRegistry(world);
  for (const number of [1, 2, 3]) await registry.publish('tools', `${number}.0.0`, {}, { date: day(number) });

  const env = { ...world.env, npm_config_registry: registry.url };
  const list = (source, since) =>
    withContext({ env, cwd: world.dir }, (context) =>
      listVersions(context, { root: world.dir }, parseSource(source), since),
    );
  assert.deepEqual(await list('acme/skills#dated', day(2)), commits.slice(1).reverse());
  assert.deepEqual(await list('acme/skills#v1.0.0', day(0)), [commits[1]]);
  assert.deepEqual(await list('acme/skills#^1'), [
    { tag: 'v1.0.0', ...commits[1] },
    { tag: 'v1.1.0', commit: commits[2].commit, date: day(9) },
  ]);
  assert.deepEqual(await list('npm:tools@<3'), [
    { tag: '2.0.0', date: day(2) },
    { tag: '1.0.0', date: day(1) },
  ]);
  assert.equal(await list('./user'), undefined);
});

test('a version after @ is taken as the ref, with a warning that # is how to write one', async (t) => {
  const { world, project, upstream } = setUp(t, skills('pdf'));
  world.git(upstream, 'tag', 'v1.0.0');
  const { stderr } = await world.ok(project, 'add acme/skills@v1.0.0');
  assert.match(stderr, /write a ref as acme\/skills#v1\.0\.0/);
  assert.equal(pins(project).pdf.ref, 'v1.0.0');
  assert.doesNotMatch((await world.ok(project, 'add acme/skills#v1.0.0 --list')).stderr, /write a ref/);
});

test('with GH_HOST, owner/repo is a repository of that host, and is stored so that every machine finds it', async (t) => {
  const { world, project } = setUp(t, skills('pdf', 'docx'));
  world.repo('enterprise/acme/tools.git', skills('xlsx'));
  world.repo('enterprise/acme/skills.git', skills('pptx'));
  const standIn = `url.file://${world.path('enterprise')}/.insteadOf`;
  world.git(project, 'config', '--global', standIn, 'https://git.acme.example/');
  const enterprise = { env: { GH_HOST: 'git.acme.example' } };

  await world.ok(project, 'add acme/tools@xlsx', enterprise);
  await world.ok(project, 'add github.com/acme/skills@pdf', enterprise);
  // A source that the project has already keeps its meaning.
  await world.ok(project, 'add acme/skills@docx', enterprise);

  const sources = Object.values(pins(project)).map(({ source }) => source);
  assert.deepEqual(sources, ['acme/skills', 'acme/skills', 'https://git.acme.example/acme/tools.git']);
  await world.ok(project, 'fetch --preview', coldCache(world));
  const malformed = { env: { GH_HOST: 'https://git.acme.example' }, status: 2 };
  await world.fails(project, 'add acme/other', /GH_HOST is not a host/, malformed);
});

test('with GH_HOST, --list shows the repository that add would take, in a project and outside one', async (t) => {
  const { world, project } = setUp(t, skills('pdf', 'docx'));
  world.repo('enterprise/acme/skills.git', skills('pptx'));
  const standIn = `url.file://${world.path('enterprise')}/.insteadOf`;
  world.git(project, 'config', '--global', standIn, 'https://git.acme.example/');
  const listed = async (cwd, GH_HOST = 'git.acme.example') =>
    (await world.json(cwd, 'add acme/skills --list', { env: { GH_HOST } })).skills.map(({ name }) => name);

  assert.deepEqual(await listed(project), ['pptx']);
  await world.ok(project, 'add acme/skills@pdf');
  assert.deepEqual(await listed(project), ['docx', 'pdf']);
  assert.deepEqual(await listed(world.dir), ['pptx']);

  // Without GH_HOST the source has one meaning, so the project is not read.
  write(project, { '.skillmount.yaml': 'skills: [' });
  assert.deepEqual(await listed(project, ''), ['docx', 'pdf']);
});

test('with GH_HOST, a hint about a repository on github.com names that host', async (t) => {
  const { world, project } = setUp(t, { ...skills('pdf', 'docx'), '.claude-plugin/plugin.json': '{"name":"office"}' });
  world.upstream('other/skills', skills('pdf'));
  await world.ok(project, 'add other/skills');
  const hint = async (flags) =>
    (await world.run(project, `add github.com/acme/skills${flags}`, { env: { GH_HOST: 'git.acme.example' } })).stderr;

  assert.match(await hint(''), /skillmount add github.com\/acme\/skills --all/);
  assert.match(await hint(' --skill xlsx'), /skillmount add github.com\/acme\/skills --list/);
  assert.match(await hint(' --plugin xlsx'), /skillmount add github.com\/acme\/skills --list/);
  assert.match(await hint(' --skill pdf'), /skillmount add github.com\/acme\/skills --skill pdf --as/);
});

test('--list takes agents with commas between them, as add does', async (t) => {
  const { world, project } = setUp(t, skills('pdf'));
  assert.match((await world.ok(project, 'add acme/skills --list --agent codex,pi')).stdout, /^pdf /);
});

test("the skills CLI's aliases are pinned as the repositories that they stand for", async (t) => {
  const { world, project } = setUp(t);
  world.upstream('vercel-labs/agent-skills', skills('react'));
  world.upstream('coinbase/agentic-wallet-skills', skills('pay'));
  await world.ok(project, 'add vercel-labs/vercel-skills#main');
  await world.ok(project, 'add coinbase/agentWallet');
  const sources = Object.values(pins(project)).map(({ source }) => source);
  assert.deepEqual(sources, ['coinbase/agentic-wallet-skills', 'vercel-labs/agent-skills']);
});

test('a source in Notion is refused with the way to pin its files', async (t) => {
  const { world, project } = setUp(t);
  for (const source of [`https://www.notion.so/acme/Review-${'0a'.repeat(16)}?pvs=4`, 'notion://packs/x', 'Notion']) {
    // This keeps the command off the network, should it take the page for a site.
    assert.equal(parseSource(source).kind, 'unknown');
    await world.fails(project, ['add', source], /only through Notion's own program.*\nhint: .*skillmount add \.\//);
  }
});
