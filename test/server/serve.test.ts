import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, readFileSync, statSync } from 'node:fs';
import { Agent, get as httpGet } from 'node:http';
import { get as httpsGet } from 'node:https';
import { join } from 'node:path';
import { test } from 'node:test';
import { serve } from '../../library/index.ts';
import { announcedShares } from '../../support/address.ts';
import { createMachine, METHOD_NEEDS, mountNamespace } from '../helpers/mounts.ts';
import { needs } from '../helpers/needs.ts';
import { cacheSet } from '../helpers/store.ts';
import { BIN, createWorld, eventually, read, write } from '../helpers/world.ts';
import { clientOf, logOf, noise, PDF, startShare } from './share.ts';

test('serve says how to open the catalogue, and announces itself until it stops', async (t) => {
  const world = createWorld(t);
  const server = world.launch(world.dir, 'serve --listen 0');
  await eventually(() => server.stdout.includes('skillmount token'));
  const [{ url, pid }] = announcedShares(world.home);
  assert.match(url, /^http:\/\/127\.0\.0\.1:\d+$/);
  assert.equal(pid, server.child.pid);
  assert.ok(server.stdout.includes(`Catalogue  ${url}/-/\n`));
  assert.ok(!server.stdout.includes(read(world.home, 'token').trim()));
  assert.equal((await server.stop()).status, 0);
  assert.deepEqual(announcedShares(world.home), []);
  assert.deepEqual(
    logOf(server).map(({ msg }) => msg),
    ['listening', 'draining', 'stopped'],
  );
});

test('serve says when it listens on every interface', needs(...METHOD_NEEDS.bind), async (t) => {
  const { world } = await createMachine(t);
  const server = world.launch(world.dir, 'serve --listen 0.0.0.0:4918');
  await eventually(() => server.stdout.includes('skillmount token'));
  assert.match(server.stdout, /^Listening +on every interface/m);
  server.child.kill('SIGKILL');
});

test('a taken port, a wrong address and an unsafe call are refused with what to do', async (t) => {
  const world = createWorld(t);
  const { url } = await world.serve();
  await world.fails(world.dir, `serve --listen ${new URL(url).host}`, /is in use\nhint: .*--listen/);
  assert.equal(announcedShares(world.home)[0].url, url);
  const wrong = {
    '--listen 0.0.0.0:0 --no-auth': /whole network/,
    '--listen 127.0.0.1': /no port/,
    '--listen 127.0.0.1:99999': /no port/,
    '--listen http://127.0.0.1:1': /is a URL/,
    [`--listen ./${'x'.repeat(110)}`]: /longer than/,
    '--listen 0 --tls-cert cert.pem': /both a certificate and a key/,
  };
  for (const [args, message] of Object.entries(wrong))
    await world.fails(world.dir, `serve ${args}`, message, { status: 2 });
  write(world.dir, { 'x.pem': 'not PEM' });
  await world.fails(world.dir, 'serve --listen 0 --tls-cert x.pem --tls-key x.pem', /cannot use x.pem/);
});

test('a Unix socket is open to every user, needs the token, and replaces only a dead socket', async (t) => {
  const world = createWorld(t);
  const path = world.path('run/share.sock');
  const first = await world.serve(['--listen', 'run/share.sock']);
  assert.equal(first.url, `unix:${path}`);
  assert.equal(statSync(path).mode & 0o666, 0o666);
  const { get } = clientOf(first.url, first.token);
  assert.deepEqual([(await get('/')).status, (await get('/', { token: null })).status], [200, 401]);

  await world.fails(world.dir, `serve --listen ${path}`, /in use by a running server/);
  await first.stop('SIGKILL');
  const second = await world.serve(['--listen', `unix:${path}`]);
  assert.equal((await get('/')).status, 200);
  await second.stop();
  assert.ok(!existsSync(path));

  write(world.dir, { 'run/share.sock': 'mine' });
  await world.fails(world.dir, `serve --listen ${path}`, /not a socket/);
  assert.equal(read(path), 'mine');
});

test('a certificate and its key make the share speak HTTPS', needs('openssl'), async (t) => {
  const world = createWorld(t);
  const request =
    'req -x509 -newkey rsa:2048 -nodes -keyout key.pem -out cert.pem -subj /CN=share -addext subjectAltName=IP:127.0.0.1';
  assert.equal(spawnSync('openssl', request.split(' '), { cwd: world.dir }).status, 0);
  const { url, token } = await world.serve(['--tls-cert', 'cert.pem', '--tls-key', 'key.pem']);
  const options = { ca: readFileSync(world.path('cert.pem')), auth: `x:${token}`, agent: false };
  const [response] = await once(httpsGet(`${url}/sets/`, options), 'response');
  assert.equal(response.resume().statusCode, 200);
});

test('SIGTERM lets downloads finish, from disk and from memory, and waits for no idle connection', async (t) => {
  const files = { streamed: noise(20_000_000), kept: noise(2_000_000) };
  // A Unix socket buffers little, so neither answer can have left the server yet.
  const { open, dial, get, server, set } = await startShare(t, {
    skills: { a: files },
    args: ['--listen', './s.sock'],
  });
  const responses = await Promise.all(Object.keys(files).map((name) => open('GET', `/sets/${set}/a/${name}`)));
  const idle = [dial().resume(), dial()];
  idle[1].write('GET /-/health HTTP/1.1\r\nHost: x\r\n\r\n');
  await once(idle[1], 'data');

  const stopped = server.stop();
  await Promise.all(idle.map((socket) => once(socket, 'close')));
  await assert.rejects(get('/-/health'));
  for (const [at, content] of Object.values(files).entries()) {
    assert.ok(Buffer.concat(await responses[at].toArray()).equals(content));
  }
  assert.equal((await stopped).status, 0);
});

test('a home that cannot be written is served', needs('root', 'namespaces'), async (t) => {
  const world = createWorld(t);
  const { set } = await cacheSet(world.home, { pdf: PDF });
  const inside = await mountNamespace(world);
  assert.equal((await inside.sh(world.dir, 'mount --bind -o ro home home')).status, 0);
  assert.match((await inside.skillmount(world.dir, 'serve --listen 0')).stderr, /token can be neither read nor made/);

  const { token } = await world.json(world.dir, 'token');
  const server = inside.start(world.dir, [process.execPath, BIN, 'serve', '--json', '--listen', '0']);
  await eventually(() => server.stdout.includes('\n'));
  const { get } = clientOf(JSON.parse(server.stdout).url, token);
  assert.equal((await get(`/sets/${set}/pdf/SKILL.md`)).text, PDF['SKILL.md']);
  assert.equal((await server.stop()).status, 0);
});

test('metrics count requests by where the answer came from, which for a small file is memory after two reads', async (t) => {
  const { get, set } = await startShare(t);
  for (const name of [...Array(5).fill('SKILL.md'), 'nothing']) await get(`/sets/${set}/pdf/${name}`);
  const { text, headers } = await get('/-/metrics');
  assert.match(headers['content-type'], /^text\/plain; version=0\.0\.4/);
  for (const line of [
    'skillmount_requests_total{method="GET",status="200",from="store"} 2',
    'skillmount_requests_total{method="GET",status="200",from="memory"} 3',
    'skillmount_requests_total{method="GET",status="404",from="store"} 1',
    'skillmount_sets 1',
  ]) {
    assert.ok(text.includes(`\n${line}\n`), `${line} in\n${text}`);
  }
});

test('500 connections read more than memory holds, and all get the right bytes', async (t) => {
  const files = Array.from({ length: 200 }, (_, at) => noise(200_000, String(at)));
  const { get, server, set } = await startShare(t, { skills: { a: { ...files } } });
  const agent = new Agent({ keepAlive: true, maxFreeSockets: 500 });
  t.after(() => agent.destroy());
  const download = async (at) => {
    const request = httpGet(`${server.url}/sets/${set}/a/${at}`, { agent, auth: `x:${server.token}` });
    const [response] = await once(request, 'response');
    assert.ok(Buffer.concat(await response.toArray()).equals(files[at]));
  };
  for (const step of [1, 7]) await Promise.all(Array.from({ length: 500 }, (_, at) => download((at * step) % 200)));
  const { text } = await get('/-/metrics');
  const gauge = (name) => Number(new RegExp(`^skillmount_${name} (\\d+)`, 'm').exec(text)[1]);
  assert.ok(gauge('connections') >= 500);
  assert.ok(gauge('memory_bytes') > 0 && gauge('memory_bytes') <= 32 * 1024 * 1024);
});

test('the library stops on close() and on its signal', async (t) => {
  const { home, env } = createWorld(t);
  const controller = new AbortController();
  for (const stop of [(share) => share.close(), () => controller.abort()]) {
    const share = await serve({ home, env, listen: '127.0.0.1:0', signal: controller.signal });
    const { get } = clientOf(share.url, read(join(home, 'token')).trim());
    assert.equal((await get('/sets/')).status, 200);
    stop(share);
    await share.closed;
    await assert.rejects(get('/sets/'), { code: 'ECONNREFUSED' });
  }
});
