import assert from 'node:assert/strict';
import { once } from 'node:events';
import { cpSync, readdirSync, renameSync, statSync } from 'node:fs';
import { createServer, request } from 'node:http';
import { join } from 'node:path';
import { test } from 'node:test';
import { place } from '../../library/index.ts';
import { CONTAINERS, createNetwork, inContainer } from '../helpers/container.ts';
import { needs, tool } from '../helpers/needs.ts';
import { cacheSet } from '../helpers/store.ts';
import { BIN, createWorld, eventually, read, skills, skillText, write } from '../helpers/world.ts';

const ODD = 'a b#c%d&e+f?表.md';
const FILES = {
  ...skills('pdf', 'docx'),
  'skills/pdf/run.sh': { executable: '#!/bin/sh\necho ran\n' },
  [`skills/pdf/${ODD}`]: 'odd',
};

/** A project whose skills this world's home has fetched, and a client that has an empty home. */
async function setUp(t) {
  const world = createWorld(t);
  const { project, upstream } = await world.project(FILES);
  const { set } = await world.json(project, 'fetch');
  const token = (await world.ok(project, `token --set ${set}`)).stdout.trim();
  const client = { env: { SKILLMOUNT_HOME: world.path('client'), SKILLMOUNT_TOKEN: token } };
  const loseSource = () => renameSync(upstream, `${upstream}.gone`);
  return { world, project, upstream, set, token, client, loseSource };
}

/** A proxy in front of the share that notes each request. */
async function watchRequests(world, url) {
  const paths = [];
  const proxy = createServer((incoming, response) => {
    paths.push(incoming.url.replace(/[0-9a-f]{64}/g, 'D'));
    const { method, headers } = incoming;
    const pass = (answer) => answer.pipe(response.writeHead(answer.statusCode, answer.headers));
    incoming.pipe(request(url + incoming.url, { method, headers }, pass));
  }).listen(0, '127.0.0.1');
  await once(proxy, 'listening');
  world.onCleanup(() => proxy.close().closeAllConnections());
  return { url: `http://127.0.0.1:${proxy.address().port}`, take: () => paths.splice(0) };
}

function assertPlaced(worktree) {
  assert.equal(read(worktree, '.claude/skills/pdf', ODD), 'odd');
  assert.equal(statSync(join(worktree, '.claude/skills/pdf/run.sh')).mode & 0o777, 0o555);
}

test('place --from takes one download and no source, and then none', async (t) => {
  const { world, project, client, loseSource } = await setUp(t);
  const proxy = await watchRequests(world, (await world.serve()).url);
  loseSource();
  await world.ok(project, `place --from ${proxy.url}`, client);
  assertPlaced(project);
  assert.deepEqual(proxy.take(), ['/-/sets', '/-/bulk?set=D']);
  await world.ok(project, `place --from ${proxy.url}`, client);
  assert.deepEqual(proxy.take(), ['/-/sets']);
});

test('fetch --set asks for the index, and then for just the missing skills, however many', async (t) => {
  const world = createWorld(t);
  const all = Array.from({ length: 250 }, (_, at) => [`s${1000 + at}`, { 'SKILL.md': skillText(`s${at}`) }]);
  const { set } = await cacheSet(world.home, Object.fromEntries(all));
  await cacheSet(world.path('client'), Object.fromEntries(all.filter((_, at) => at % 7 === 0)));
  const share = await world.serve();
  const proxy = await watchRequests(world, share.url);
  // As a Kubernetes secret made from a file has it.
  const env = {
    SKILLMOUNT_HOME: world.path('client'),
    SKILLMOUNT_TOKEN: `${share.token}\n`,
    SKILLMOUNT_FROM: proxy.url,
  };
  const result = await world.json(world.dir, `fetch --set ${set}`, { env });
  assert.equal(result.skills.filter(({ fetched }) => fetched).length, 214);
  assert.match(proxy.take().join(' '), /^\/index\/D \/-\/bulk\?set=D&want=[\w-]{43}$/);
  assert.equal(readdirSync(world.path('client/store/v1/sets', set)).length, 250);
});

test('a skill that the share lacks comes from its source, or the error says what to run', async (t) => {
  const { world, project, upstream, client, loseSource } = await setUp(t);
  const proxy = await watchRequests(world, (await world.serve()).url);
  world.commit(upstream, skills('xlsx'));
  await world.ok(project, 'add acme/skills --skill xlsx', { env: { SKILLMOUNT_HOME: world.path('laptop') } });
  world.commit(project);
  await world.ok(project, `place --from ${proxy.url}`, client);
  assert.equal(read(project, '.claude/skills/xlsx/SKILL.md'), skillText('xlsx'));
  assert.deepEqual(proxy.take(), ['/-/sets', '/-/bulk?set=D', '/-/bulk?skills=D,D,D']);

  loseSource();
  const env = { ...client.env, SKILLMOUNT_HOME: world.path('second') };
  await world.fails(project, `fetch --from ${proxy.url}`, /token .* is for another set.*the source failed/s, { env });
});

test("a missing, wrong or other set's token is refused, and is not printed", async (t) => {
  const { world, set, client } = await setUp(t);
  const { url } = await world.serve();
  const other = await cacheSet(world.home, { other: { 'SKILL.md': skillText('other') } });
  const env = { ...client.env, SKILLMOUNT_TOKEN: '' };
  await world.fails(world.dir, `fetch --set ${set} --from ${url}`, /needs a token/, { env });
  const wrong = await world.fails(
    world.dir,
    `fetch --set ${set} --from ${url.replace('//', '//:secret@')}`,
    /refused the token/,
    { env },
  );
  assert.doesNotMatch(wrong.stderr, /secret/);
  await world.fails(world.dir, `fetch --set ${other.set} --from ${url}`, /token .* is for another set/, client);
});

test('nginx over a copy of the cache will do, under a prefix too', needs('nginx'), async (t) => {
  const { world, project, set, client, loseSource } = await setUp(t);
  cpSync(world.store, world.path('www/team/skills'), { recursive: true });
  const probe = createServer().listen(0, '127.0.0.1');
  await once(probe, 'listening');
  const { port } = probe.address();
  probe.close();
  const temporaries = ['client_body', 'proxy', 'fastcgi', 'uwsgi', 'scgi'].map((name) => `${name}_temp_path temp;`);
  write(world.dir, {
    'nginx.conf': `daemon off; pid nginx.pid; events {}
      http { access_log off; gzip on; gzip_types *; ${temporaries.join(' ')} server { listen 127.0.0.1:${port}; root www; } }`,
  });
  world.start(tool('nginx'), ['-p', world.dir, '-c', 'nginx.conf', '-e', 'stderr']);
  loseSource();
  // It may not be listening yet, which is a transient failure like any other.
  const url = `http://127.0.0.1:${port}/team/skills/`;
  await world.ok(project, `place --from ${url}`, client);
  assertPlaced(project);
  const second = { env: { SKILLMOUNT_HOME: world.path('second') } };
  assert.equal((await world.json(world.dir, `fetch --set ${set} --from ${url}`, second)).set, set);
});

test('a container with no network fetches through a socket that is bound in', CONTAINERS, async (t) => {
  const { world, set, token } = await setUp(t);
  const folder = write(world.path('run'), {});
  await world.serve(['--listen', join(folder, 'share.sock')]);
  const args = [
    '--mount',
    `type=bind,source=${folder},target=/run/skills,readonly`,
    '--env',
    `SKILLMOUNT_TOKEN=${token}`,
  ];
  const script = `skillmount export --from unix:/run/skills/share.sock --set ${set} --format dir out >&2; out/pdf/run.sh`;
  assert.equal(await inContainer(world, args, script), 'ran\n');
});

test('20 containers, each with its own uid and network, place from one share at once', CONTAINERS, async (t) => {
  const { world, project, set, token } = await setUp(t);
  const network = await createNetwork(world);
  const share = network.start([process.execPath, BIN, 'serve', '--json', '--listen', `${network.address}:4918`]);
  await eventually(() => share.stdout, 'the share listens');
  world.git(project, 'bundle', 'create', '-q', world.path('project.bundle'), 'HEAD', 'main');
  const args = [
    ...['--mount', `type=bind,source=${world.path('project.bundle')},target=/project.bundle,readonly`],
    ...['--env', `SKILLMOUNT_FROM=http://${network.address}:4918`, '--env', `SKILLMOUNT_TOKEN=${token}`],
  ];
  const script = `
    test ! -e /dev/fuse; grep -q 'CapEff:.0*$' /proc/self/status
    git clone -q /project.bundle work; cd work
    skillmount place --json; .claude/skills/pdf/run.sh; git status --porcelain; id -u`;
  const uids = Array.from({ length: 20 }, (_, at) => 5000 + at);
  const outputs = await Promise.all(uids.map((uid) => inContainer(world, args, script, { uid, network })));
  for (const [at, output] of outputs.entries()) {
    const [placement, ...rest] = output.split('\n');
    assert.deepEqual([JSON.parse(placement).set, ...rest], [set, 'ran', String(uids[at]), '']);
  }
});

test('many placements at once on one home share one download', async (t) => {
  const world = createWorld(t);
  const { project } = await world.project();
  await world.ok(project, 'fetch');
  const { url, token } = await world.serve();
  const env = { ...world.env, SKILLMOUNT_HOME: world.path('client'), SKILLMOUNT_TOKEN: token };
  const requests = [];
  const onProgress = ({ message = '' }) => /^POST \S+bulk$/.test(message) && requests.push(message);
  const worktrees = Array.from({ length: 12 }, (_, at) => world.worktree(project, `w${at}`));

  await Promise.all(worktrees.map((cwd) => place({ cwd, env, from: url, verbose: true, onProgress })));

  assert.deepEqual(requests, [`POST ${url}/-/bulk`]);
});
