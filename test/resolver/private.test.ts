import assert from 'node:assert/strict';
import { readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { httpGit, silentServer, sshGit } from '../helpers/git-servers.ts';
import { needs, tool } from '../helpers/needs.ts';
import { createWorld, read, skills, skillText, write } from '../helpers/world.ts';
import { bothFiles, coldCache, filesBelow, LOCK, MANIFEST, pins, VECTOR } from './pinned.ts';

const SECRET = 'hunter2token';

function filesWithSecret(folder) {
  return filesBelow(folder).filter(
    (file) =>
      statSync(join(folder, file), { throwIfNoEntry: false })?.isFile() &&
      readFileSync(join(folder, file)).includes(SECRET),
  );
}

test("a repository behind sshd is fetched with the user's key", needs('sshd', 'ssh'), async (t) => {
  const world = createWorld(t);
  const upstream = world.repo('tools.git', VECTOR.files);
  const { host, user, withKey } = await sshGit(world);
  const env = withKey('good');
  const project = world.repo('project');
  for (const source of [`${user}@forge:${upstream}`, `ssh://${user}@${host}${upstream}`]) {
    write(project, { [MANIFEST]: null, [LOCK]: null });
    await world.ok(project, ['add', source], { env });
    assert.deepEqual([pins(project).a.source, pins(project).a.digest], [source, VECTOR.digest]);
  }
  world.commit(upstream, { 'a/new.md': 'new' });
  await world.ok(project, `fetch --lock ${LOCK}`, coldCache(world, env));
});

test('with no terminal, ssh fails where it would have asked', needs('sshd', 'ssh'), async (t) => {
  const world = createWorld(t);
  const upstream = world.repo('tools.git', VECTOR.files);
  const { user, withKey } = await sshGit(world);
  const project = world.repo('project');
  const add = ['add', `${user}@forge:${upstream}`];
  await world.fails(project, add, /Permission denied.*\nhint: .*SSH key/, { env: withKey('stranger') });
  await world.fails(project, add, /Permission denied/, { env: withKey('locked') });
  await world.fails(project, add, /Host key verification failed/, { env: withKey('good', 'no_hosts') });
  assert.deepEqual(bothFiles(project), [false, false]);
});

test('an ssh or git server that says nothing times out', needs('ssh'), async (t) => {
  const world = createWorld(t);
  const [host, project] = [await silentServer(world), world.repo('project')];
  const env = { SKILLMOUNT_TIMEOUT: '0.5', GIT_SSH_COMMAND: 'ssh -F /dev/null' };
  await Promise.all(
    ['ssh', 'git'].map((scheme) => world.fails(project, `add ${scheme}://${host}/tools`, /timed out/, { env })),
  );
});

test("Basic auth is answered by the user's credential helper, in add, update and fetch", async (t) => {
  const world = createWorld(t);
  const upstream = world.repo('tools', skills('pdf'));
  const { host, url } = await httpGit(world, { auth: `me:${SECRET}` });
  const project = world.repo('project');
  await world.fails(project, `add ${url}/tools`, /terminal prompts disabled\nhint: .*credential helper/);

  world.git(project, 'config', '--global', 'credential.helper', 'store');
  write(world.user, { '.git-credentials': `http://me:${SECRET}@${host}\n` });
  // A user name alone is tried as a token first.
  await world.ok(project, `add http://me@${host}/tools`);
  const commit = world.commit(upstream, { 'skills/pdf/SKILL.md': skillText('pdf', 'v2') });
  await world.ok(project, 'update');
  assert.equal(pins(project).pdf.commit, commit);
  await world.ok(project, `fetch --lock ${LOCK}`, coldCache(world));
  assert.deepEqual(filesWithSecret(world.dir), ['user/.git-credentials']);
});

for (const [kind, userinfo, auth] of [
  ['password', `me:${SECRET}`, `me:${SECRET}`],
  ['token', SECRET, `${SECRET}:`],
]) {
  test(`a ${kind} in the URL reaches no file, argument list, helper or message`, async (t) => {
    const world = createWorld(t);
    world.repo('tools', skills('pdf', 'docx'));
    const project = world.repo('project');
    world.git(project, 'config', '--global', 'credential.helper', 'store');
    // Every argument list ends up in a file: ours through this wrapper, and those of git's children through its trace.
    const wrapper = `#!/bin/sh\nprintf '%s\\n' "$*" >> ${world.path('arguments')}\nexec ${tool('git')} "$@"\n`;
    const bin = write(world.path('bin'), { git: { executable: wrapper } });
    const env = { PATH: `${bin}:${process.env.PATH}`, GIT_TRACE: world.path('trace') };
    const meanwhile = [];
    const intercept = (request) => void (request.method === 'POST' && meanwhile.push(...filesWithSecret(world.home)));
    const { host } = await httpGit(world, { auth, intercept });

    const source = `http://${userinfo}@${host}/tools`;
    const results = [
      await world.ok(project, `add ${source} --list --json`, { env }),
      await world.ok(project, `add ${source}#main@pdf`, { env }),
      await world.fails(project, `add ${source}`, /has 2 skills/, { env, status: 2 }),
      await world.fails(project, `add ${source} --skill nothing`, /has no skill/, { env }),
      await world.fails(project, `add ${source} --ref nothing`, /has no branch/, { env }),
      await world.fails(project, `add ${source}-not`, /cannot fetch/, { env }),
      await world.fails(project, `add http://${userinfo}x@${host}/tools`, /cannot fetch/, { env }),
      await world.fails(project, `add ftp://${userinfo}@${host}/tools`, /not a source/, { env, status: 2 }),
    ];
    assert.doesNotMatch(JSON.stringify(results), new RegExp(SECRET));
    assert.match(read(world.path('arguments')), /clone/);
    assert.match(read(world.path('trace')), /git-remote-http/);
    assert.deepEqual([...meanwhile, ...filesWithSecret(world.dir)], []);
  });
}

test('a password is not sent on to the host that a redirect names', async (t) => {
  const world = createWorld(t);
  world.repo('tools', skills('pdf'));
  const sent = [];
  const other = await httpGit(world, {
    auth: 'a:b',
    intercept: ({ headers }) => void sent.push(headers.authorization),
  });
  const intercept = (request, response) => response.writeHead(302, { location: other.url + request.url }).end();
  const { host } = await httpGit(world, { intercept });
  await world.fails(world.repo('project'), `add http://me:${SECRET}@${host}/tools`, /cannot fetch/);
  assert.deepEqual([...new Set(sent)], [undefined]);
});
