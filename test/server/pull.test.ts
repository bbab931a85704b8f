import assert from 'node:assert/strict';
import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { describe, test } from 'node:test';
import { parse } from 'yaml';
import { needs } from '../helpers/needs.ts';
import { createTeam, digestIn } from '../helpers/team.ts';
import { eventually, read, skills, skillText, write } from '../helpers/world.ts';
import { logOf, noise } from './share.ts';

describe('a share that pulls', { concurrency: 2 }, () => {
  test('gives jobs with no login their sets, from one download of the commit', async (t) => {
    const { world, git, ...team } = await createTeam(t);
    const one = await team.project('one', 'red/skills --skill pdf');
    const two = await team.project('two', 'red/skills --skill docx --as word');
    const share = await team.share();
    git.fetches = 0;
    const worktrees = [one, two, world.worktree(one, 'three')];
    await Promise.all(worktrees.map((worktree) => world.ok(worktree, 'place --share-only', share.job())));
    assert.equal(read(one, '.claude/skills/pdf/SKILL.md'), skillText('pdf'));
    assert.match(read(two, '.claude/skills/word/SKILL.md'), /^name: word$/m);
    assert.equal(git.fetches, 1);
  });

  test('takes a lock as YAML or JSON, serves the tar, and logs who got it', needs('jq', 'tar'), async (t) => {
    const { world, git, ...team } = await createTeam(t);
    const lock = team.lockOf(await team.project('one', 'red/skills --all'));
    const share = await team.share();
    const token = await share.mint(`--name ci --source ${git.host}/red`);
    const { status, set } = await share.post(lock, token);
    assert.equal(status, 200);
    assert.equal((await share.post(JSON.stringify(parse(lock)))).set, set);
    assert.equal((await share.post(`\ufeff${lock.replaceAll('\n', '\r\n')}`)).set, set);

    const tar = await share.ask(`/-/sets/${set.slice(7)}.tar`, await share.mint('--name laptop'));
    const untar = world.start('tar', ['-x']);
    untar.child.stdin.end(Buffer.from(await tar.arrayBuffer()));
    await untar.done;
    assert.equal(read(world.dir, 'docx/SKILL.md'), skillText('docx'));
    const pdf = digestIn(lock, 'pdf');
    await share.ask(`/skills/${pdf}/SKILL.md`, await share.mint('--name reader'));

    const [, query] = /jq -r --arg skill \S+ \\\n\s*'([^']+)'/.exec(
      read(import.meta.dirname, '../../docs/guides/team.md'),
    );
    const jq = world.start('jq', ['-r', '--arg', 'skill', `sha256:${pdf}`, query]);
    jq.child.stdin.end((await share.stop()).stderr);
    const names = (await jq.done).stdout.match(/(?<=\t)\S+(?=\t)/g);
    assert.deepEqual(names, ['ci', '(machine)', '(machine)', 'laptop', 'reader']);
  });

  test('refuses a body that is no lock, has a moving ref, or is too large', async (t) => {
    const team = await createTeam(t);
    const lock = team.lockOf(await team.project('one', 'red/skills --skill pdf'));
    const share = await team.share();
    for (const body of ['', '{', 'version: 1', lock.replace(/ +commit.*\n/, '')])
      assert.equal((await share.post(body)).status, 400, body);
    assert.equal((await share.ask('/-/sets', undefined, { method: 'POST', body: noise(5 << 20) })).status, 413);
    assert.equal((await share.ask('/-/sets', 'wrong', { method: 'POST', body: lock })).status, 401);
  });

  test("never fetches a local path or off its list, and never with a client's password", async (t) => {
    const { world, git, requests, ...team } = await createTeam(t);
    const lock = team.lockOf(await team.project('one', 'blue/skills --all'));
    const share = await team.share(['--pull', `${git.host}/blu`, `${git.host}/red`]);
    requests.length = 0;
    const blue = `${git.url}/blue/skills`;
    const folder = world.path('blue/skills');
    for (const source of [blue, folder, `file://${folder}`, `${git.url}/red/..%2fblue/skills`, '../../blue/skills'])
      assert.equal((await share.post(lock.replace(blue, source))).status, 404, source);
    assert.deepEqual(requests, []);

    const loginless = await team.share(undefined, team.machine());
    const { status, error } = await loginless.post(lock.replace('//', '//robot:s3cret@'));
    assert.equal(status, 404);
    assert.match(error.message, /refused the share's credentials/);
    assert.ok(requests.length > 0 && requests.every(({ headers }) => !headers.authorization));
  });

  test('follows no redirect off its list, and remembers the failure', async (t) => {
    const intercept = ({ url }, response) =>
      url.startsWith('/red/moved') &&
      response.writeHead(301, { location: url.replace('red/moved', 'blue/skills') }).end();
    const { git, requests, ...team } = await createTeam(t, { intercept });
    const lock = team.lockOf(await team.project('one', 'blue/skills --all')).replace('blue/skills', 'red/moved');
    const share = await team.share(['--pull', `${git.host}/red`]);
    requests.length = 0;
    assert.equal((await share.post(lock)).status, 404);
    const { length } = requests;
    assert.equal((await share.post(lock)).status, 404);
    assert.equal(requests.length, length);
    assert.ok(length > 0 && requests.every(({ url }) => url.startsWith('/red/moved')));
  });

  test('answers others while one source hangs, and tells who waits to ask again', async (t) => {
    let hangs = false;
    const { world, ...team } = await createTeam(t, { intercept: ({ url }) => hangs && url.startsWith('/blue') });
    const blue = team.lockOf(await team.project('one', 'blue/skills --all'));
    const red = await team.project('two', 'red/skills --all');
    const share = await team.share();
    hangs = true;
    assert.equal((await share.post(blue, undefined, { prefer: 'wait=1' })).status, 202);
    await world.ok(red, 'place', share.job());
    assert.equal((await share.stop()).status, 0);
  });

  test("leaves the project's own folders and a source off the list to the client", async (t) => {
    const { world, git, ...team } = await createTeam(t);
    const project = await team.project('one', 'red/skills --skill pdf');
    world.commit(project, skills('own'));
    await world.ok(project, 'add ./skills --all --no-place');
    world.commit(project);
    const share = await team.share();
    assert.deepEqual((await share.post(team.lockOf(project))).omitted, ['own']);
    await world.ok(project, 'place --share-only', share.job());
    assert.equal(read(project, '.claude/skills/own/SKILL.md'), skillText('own'));

    world.upstream('acme/public', skills('open'));
    await world.ok(project, 'add acme/public --all --no-place');
    world.commit(project);
    await world.fails(
      project,
      'place',
      /lacks open\nhint: .*--pull/,
      share.job(undefined, { SKILLMOUNT_SHARE_ONLY: '1' }),
    );
    await world.fails(project, 'place --share-only', /--share-only forbids/, { env: team.machine() });
    await world.ok(project, 'place', share.job());
  });

  test('gives the skill under a patch, which the client applies, and blocks it', async (t) => {
    const { world, ...team } = await createTeam(t);
    const project = await team.project('one', 'red/skills --all');
    const upstream = digestIn(team.lockOf(project), 'pdf');
    const author = { env: team.machine('author', team.withLogin) };
    const { path } = await world.json(project, 'patch pdf', author);
    write(path, { 'SKILL.md': skillText('pdf', 'ours') });
    await world.ok(project, 'patch pdf --save --no-place', author);
    world.commit(project);
    const share = await team.share();
    const job = share.job();
    await world.ok(project, 'place --share-only', job);
    assert.equal(read(project, '.claude/skills/pdf/SKILL.md'), skillText('pdf', 'ours'));
    team.configure(share.env, `blocked: sha256:${upstream}`);
    await world.fails(project, 'place', /pdf is blocked/, job);
  });

  test("reaches no other team's source through a submodule", async (t) => {
    const { world, git, ...team } = await createTeam(t);
    const red = world.path('red/skills');
    const commit = world.git(world.path('blue/skills'), 'rev-parse', 'HEAD');
    world.commit(red, { '.gitmodules': '[submodule "b"]\npath = vendor\nurl = ../../blue/skills\n' });
    world.git(red, 'update-index', '--add', '--cacheinfo', `160000,${commit},vendor`);
    world.git(red, 'commit', '-qm', 'submodule');
    const lock = team.lockOf(await team.project('one', 'red/skills --skill secret'));
    assert.match(lock, /submodules/);
    const share = await team.share();
    assert.equal((await share.post(lock, await share.mint(`--name red --source ${git.host}/red`))).status, 404);
    assert.equal((await share.post(lock)).status, 200);
  });

  test('keeps its cache within --max-size', async (t) => {
    const big = (name) => ({ ...skills(name), [`skills/${name}/data`]: noise(600_000, name) });
    const { git, ...team } = await createTeam(t, { sources: { 'red/skills': { ...big('old'), ...big('new') } } });
    const older = team.lockOf(await team.project('one', 'red/skills --skill old'));
    const newer = team.lockOf(await team.project('two', 'red/skills --skill new'));
    const share = await team.share(['--pull', git.host, '--max-size', '1M']);
    const sets = [await share.post(older), await share.post(newer)];
    await eventually(() => logOf(share).some(({ msg }) => msg === 'collected'));
    const statuses = sets.map(async ({ set }) => (await share.ask(`/index/${set.slice(7)}`)).status);
    assert.deepEqual(await Promise.all(statuses), [404, 200]);
  });

  test('counts the sources that it keeps open towards --max-size', async (t) => {
    const source = (name) => ({ ...skills(name), unrelated: noise(400_000, name) });
    const sources = Object.fromEntries(['a', 'b', 'c'].map((name) => [`${name}/skills`, source(name)]));
    const { git, ...team } = await createTeam(t, { sources });
    const project = await team.project('one', ...Object.keys(sources).map((name) => `${name} --all`));
    const share = await team.share(['--pull', git.host, '--max-size', '1M']);
    const { set } = await share.post(team.lockOf(project));
    await eventually(() => readdirSync(join(share.env.SKILLMOUNT_HOME, 'store/tmp')).length === 1);
    assert.equal((await share.ask(`/-/sets/${set.slice(7)}.tar`)).status, 200);
  });

  test('logs whose lock it refused, and why', async (t) => {
    const { git, ...team } = await createTeam(t);
    const lock = team.lockOf(await team.project('one', 'blue/skills --all'));
    const share = await team.share();
    assert.equal((await share.post(lock, await share.mint(`--name red --source ${git.host}/red`))).status, 403);
    const { token, cause } = await eventually(() => logOf(share).find(({ msg }) => msg === 'refused a lock'));
    assert.equal(token, 'red');
    assert.match(cause, /secret comes from .*blue/);
  });
});
