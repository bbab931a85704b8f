import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { cpSync, existsSync } from 'node:fs';
import { createServer } from 'node:http';
import { delimiter, join } from 'node:path';
import { json } from 'node:stream/consumers';
import { test } from 'node:test';
import { parse, stringify } from 'yaml';
import { findProgram } from '../../support/programs.ts';
import { httpGit, listen } from '../helpers/git-servers.ts';
import { createWorld, ROOT, read, skills, skillText, write } from '../helpers/world.ts';
import { LOCK, MANIFEST } from '../resolver/pinned.ts';

const TOOLS = { PATH: [join(ROOT, 'test/neighbours/.conda/bin'), process.env.PATH].join(delimiter) };
const actionlint = findProgram('actionlint', TOOLS);
const metadata = (action) => parse(read(ROOT, 'actions', action, 'action.yml'));

test('the example workflows and the steps of both actions pass actionlint', {
  skip: !actionlint && 'needs actionlint',
}, (t) => {
  const repo = createWorld(t).repo('lint');
  cpSync(join(ROOT, 'actions'), join(repo, 'actions'), { recursive: true });
  for (const action of ['update', 'comment']) {
    const { inputs, runs } = metadata(action);
    const typed = Object.fromEntries(Object.keys(inputs).map((name) => [name, { type: 'string' }]));
    write(join(repo, '.github/workflows'), {
      [`${action}.yml`]: read(ROOT, 'actions', action, 'workflow.yml').replace(/OWNER\/skillmount(.*)@COMMIT/, '.$1'),
      // actionlint reads the steps of workflows alone, so an action's steps are given to it as one.
      [`${action}-steps.yml`]: stringify({
        on: { workflow_call: { inputs: typed } },
        jobs: { steps: { 'runs-on': 'ubuntu-latest', steps: runs.steps } },
      }),
    });
  }
  const { status, stdout, stderr } = spawnSync(actionlint, [], { cwd: repo, env: TOOLS, encoding: 'utf8' });
  assert.equal(status, 0, stdout + stderr);
});

/** A stand-in for GitHub: git over HTTP, where the project and `private/` need a token, and the calls of the REST API. */
async function setUp(t) {
  const world = createWorld(t);
  const basic = (token) => `Basic ${btoa(`x-access-token:${token}`)}`;
  const forge = await httpGit(world, {
    intercept({ url, headers }, response) {
      const token = url.startsWith('/team/') ? 'job-token' : url.startsWith('/private/') && 'source-token';
      return token && headers.authorization !== basic(token) && response.writeHead(404).end();
    },
  });
  const upstream = world.repo('acme/skills.git', skills('pdf', 'docx'));
  const project = world.repo('team/app.git');
  world.git(project, 'config', 'http.receivepack', 'true');
  await world.ok(project, `add ${forge.url}/acme/skills.git --all --no-place`);
  const base = world.commit(project);
  const github = { private: false, pulls: [], comments: [] };

  function answer(method, { pathname, searchParams }, body) {
    const [, kind, rest = ''] = /^\/repos\/team\/app(?:\/(\w+)\/?(.*))?$/.exec(pathname) ?? [undefined, 'other'];
    if (!kind) return { default_branch: 'main', private: github.private, owner: { login: 'team' } };
    if (kind === 'compare')
      return { merge_base_commit: { sha: world.git(project, 'merge-base', ...rest.split('...')) } };
    const list = { pulls: github.pulls, issues: github.comments }[kind];
    if (!list) return undefined;
    const id = list.length + 1;
    if (method === 'POST')
      return list[list.push({ id, number: id, state: 'open', user: { type: 'Bot' }, ...body }) - 1];
    if (method === 'PATCH') return Object.assign(list[rest.split('/').at(-1) - 1], body);
    if (kind === 'pulls')
      return list.filter(({ state, head }) => state === 'open' && `team:${head}` === searchParams.get('head'));
    return list.slice((searchParams.get('page') - 1) * 100, searchParams.get('page') * 100);
  }
  const api = createServer(async (request, response) => {
    const body = request.method === 'GET' ? undefined : await json(request);
    const result =
      request.headers.authorization === 'Bearer job-token' &&
      answer(request.method, new URL(request.url, 'http://api'), body);
    response.writeHead(result ? 200 : 403).end(JSON.stringify(result || {}));
  });
  const apiUrl = `http://${await listen(world, api)}`;

  /** Runs an action's last step as the runner would, with the inputs' defaults. */
  async function act(action, event = {}) {
    const { inputs, runs } = metadata(action);
    const given = {
      token: 'job-token',
      'source-token': 'source-token',
      sources: `${forge.url}/acme ${forge.url}/private`,
    };
    const { run, env } = runs.steps.at(-1);
    const expand = (text) => text.replace(/\$\{\{ inputs\.(\S+) }}/, (_, name) => given[name] ?? inputs[name].default);
    write(world.dir, { 'event.json': JSON.stringify(event) });
    return world.start('bash', ['-c', run], {
      cwd: ROOT,
      env: {
        ...Object.fromEntries(Object.entries(env).map(([name, value]) => [name, expand(value)])),
        GITHUB_API_URL: apiUrl,
        GITHUB_SERVER_URL: forge.url,
        GITHUB_REPOSITORY: 'team/app',
        GITHUB_EVENT_PATH: world.path('event.json'),
        RUNNER_TEMP: world.dir,
      },
    }).done;
  }
  const ok = async (...args) => {
    const { status, stdout, stderr } = await act(...args);
    assert.equal(status, 0, stdout + stderr);
    return stdout;
  };
  const pull = (sha, { fork = true } = {}) => ({
    pull_request: {
      number: 7,
      base: { sha: base, repo: { id: 1, private: github.private } },
      head: { sha, repo: { id: fork ? 2 : 1 } },
    },
  });
  return { world, forge, upstream, project, github, act, ok, pull, basic };
}

const pdf = (body) => ({ 'skills/pdf/SKILL.md': skillText('pdf', body) });

test('the update action keeps one pull request, spares a person’s commit, and closes it when nothing is left', async (t) => {
  const { world, upstream, project, github, ok } = await setUp(t);
  const tip = () => world.git(project, 'rev-parse', 'skillmount/update');
  world.commit(upstream, { 'README.md': 'no skill changes' });
  assert.match(await ok('update'), /up to date/);
  world.commit(upstream, pdf('v2'));
  await ok('update');
  assert.match(github.pulls[0].body, /^-v1\n\+v2$/m);
  assert.equal(world.git(project, 'diff', '--name-only', 'main', tip()), LOCK);

  const commit = world.commit(upstream, pdf('v3'));
  await ok('update');
  assert.deepEqual([github.pulls.length, world.git(project, 'show', `${tip()}:${LOCK}`).includes(commit)], [1, true]);
  assert.match(github.pulls[0].body, /^-v1\n\+v3$/m);
  const pushed = tip();
  await ok('update');
  assert.equal(tip(), pushed);

  const theirs = world.git(project, 'commit-tree', '-m', 'mine', '-p', pushed, `${pushed}^{tree}`);
  world.git(project, 'branch', '-f', 'skillmount/update', theirs);
  assert.match(await ok('update'), /left as it is/);
  world.git(project, 'branch', '-f', 'skillmount/update', pushed);
  world.git(project, 'merge', '-q', pushed);
  await ok('update');
  assert.equal(github.pulls[0].state, 'closed');
});

test('the comment action keeps one comment of its own, and says so if the lock cannot be read', async (t) => {
  const { world, upstream, project, github, act, ok, pull } = await setUp(t);
  world.git(project, 'switch', '-qc', 'topic');
  assert.match(await ok('comment', pull(world.commit(project, { 'a.txt': 'a' }))), /changes no lock/);
  const planted = { body: '<!-- skillmount diff -->', user: { type: 'User' } };
  github.comments.push(...Array.from({ length: 120 }, (_, at) => ({ ...planted, id: at + 1 })));

  world.commit(upstream, pdf('v2'));
  await world.ok(project, 'update --no-place');
  await ok('comment', pull(world.commit(project)));
  assert.match(github.comments[120].body, /^-v1\n\+v2$/m);
  const broken = await act('comment', pull(world.commit(project, { [LOCK]: '@octocat: [' })));
  assert.deepEqual([broken.status, github.comments.length], [1, 121]);
  assert.match(github.comments[120].body, /^<!--.*\n\*\*The pinned skills could not be compared.*\n\nAs of \w+\.$/);
});

test('a fork’s lock gets no local, private or unlisted source into a comment, whatever the runner can read', async (t) => {
  const { world, forge, project, github, ok, pull, basic } = await setUp(t);
  const secret = (name) => ({ 'SKILL.md': skillText(name, `SECRET of ${name}`) });
  // The runner's own git can read the private source, and its cache has every skill.
  world.git(
    project,
    'config',
    '--global',
    `http.${forge.url}/private/.extraHeader`,
    `Authorization: ${basic('source-token')}`,
  );
  const sources = [
    write(world.path('folder'), secret('folder')),
    `file://${world.repo('local.git', secret('local'))}`,
    ...['private', 'unlisted'].map((name) => world.repo(`${name}/x.git`, secret(name)).replace(world.dir, forge.url)),
  ];
  world.git(project, 'switch', '-qc', 'topic');
  for (const source of sources) await world.ok(project, ['add', source, '--no-place']);
  const head = world.commit(project, { '.gitattributes': '* filter=run\n', '.npmrc': 'ignore-scripts=false\n' });
  world.git(project, 'config', '--global', 'filter.run.smudge', `touch ${world.path('ran')}`);

  const shown = async (isPrivate, fork) => {
    github.private = isPrivate;
    await ok('comment', pull(head, { fork }));
    return github.comments[0].body.match(/(?<=^\+SECRET of )\w+/gm);
  };
  assert.deepEqual([await shown(false, true), await shown(false, false), await shown(true, true)], [null, null, null]);
  assert.equal(github.comments[0].body.match(/Not shown/g).length, 4);
  assert.deepEqual([await shown(true, false), existsSync(world.path('ran'))], [['private'], false]);
});

test('the update action goes on past a patch that conflicts, and lists the pins that stay', async (t) => {
  const { world, upstream, project, github, act, ok } = await setUp(t);
  write((await world.json(project, 'patch pdf')).path, { 'SKILL.md': skillText('pdf', 'ours') });
  await world.ok(project, 'patch pdf --save --no-place');
  world.commit(project);
  world.commit(upstream, pdf('theirs'));
  const alone = await act('update');
  assert.deepEqual([alone.status, github.pulls], [1, []]);
  assert.match(alone.stdout, /skillmount patch pdf --merge/);

  world.commit(upstream, { 'skills/docx/SKILL.md': skillText('docx', 'v2') });
  await ok('update');
  assert.match(github.pulls[0].body, /\*\*Not updated\*\*\n\n {4}pdf keeps its pin: .*patch pdf --merge\n.*^\+v2$/ms);
});

test('the update action lists what minimum_age holds back', async (t) => {
  const { world, upstream, project, github, ok } = await setUp(t);
  const dated = (date, files, ...flags) => {
    write(upstream, files);
    const env = { ...world.env, GIT_COMMITTER_DATE: date };
    assert.equal(spawnSync('git', ['commit', '-qam', date, ...flags], { cwd: upstream, env }).status, 0);
  };
  // The first commit is replaced, since a commit counts as no older than its parent.
  dated('2019-01-01T00:00:00Z', pdf('old'), '--amend');
  await world.ok(project, 'update --no-place');
  dated('2020-01-01T00:00:00Z', pdf('v2'));
  dated(new Date().toISOString(), pdf('v3'));
  world.commit(project, {
    [MANIFEST]: `${read(project, MANIFEST).replace('version: 1', 'version: 2')}minimum_age: 3d\n`,
  });
  await ok('update');
  assert.match(github.pulls[0].body, /^ {4}docx, pdf: minimum_age holds back \S+ \w{12} until .*^\+v2$/ms);
});
