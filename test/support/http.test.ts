import assert from 'node:assert/strict';
import { execSync } from 'node:child_process';
import { createServer, request as forward } from 'node:http';
import { createServer as createTlsServer } from 'node:https';
import { connect, createServer as createTcpServer } from 'node:net';
import { buffer, text } from 'node:stream/consumers';
import { test } from 'node:test';
import fc from 'fast-check';
import { withContext } from '../../support/context.ts';
import { SkillmountError } from '../../support/error.ts';
import { request } from '../../support/http.ts';
import { proxyFor } from '../../support/http-route.ts';
import { httpGit, listen, silentServer } from '../helpers/git-servers.ts';
import { needs } from '../helpers/needs.ts';
import { createWorld, read, skills } from '../helpers/world.ts';
import { coldCache, LOCK, names } from '../resolver/pinned.ts';

/** Gives the status and the text of the answer. */
function send(world, url, { env, signal, ...options } = {}) {
  const fail = ({ message }) => new SkillmountError('unreachable', message, 'hint');
  return withContext({ env: { ...world.env, ...env }, signal }, (context) =>
    request(context, { url, fail, ...options }, async ({ status, body }) => `${status} ${await text(body)}`),
  );
}

async function site(world, handler) {
  return `http://${await listen(world, createServer(handler))}`;
}

/** Redirects `/<status>?<location>`, and otherwise says what it was sent. */
async function echo(request, response) {
  const [, status, location] = /^\/(3\d\d)\?(.*)/.exec(request.url) ?? [];
  const said = [request.method, request.headers.authorization, request.headers.cookie, await text(request)];
  if (status) response.writeHead(Number(status), { location: location === 'again' ? request.url : location }).end();
  else response.end(said.filter(Boolean).join(' '));
}

/** A site with a certificate for `skills.test` and for loopback. */
async function tlsSite(world, handler) {
  execSync(
    'openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key.pem -out cert.pem ' +
      '-subj /CN=skills.test -addext subjectAltName=DNS:skills.test,IP:127.0.0.1',
    { cwd: world.dir, stdio: 'ignore' },
  );
  const [key, cert] = [read(world.dir, 'key.pem'), read(world.dir, 'cert.pem')];
  return { url: `https://${await listen(world, createTlsServer({ key, cert }, handler))}`, trust: cert };
}

/** A proxy with a password. It takes every name for loopback, so `skills.test` is reached through it alone. */
async function startProxy(world) {
  const seen = [];
  const admits = ({ method, url, headers }) => {
    seen.push(`${method} ${url}`);
    return headers['proxy-authorization'] === `Basic ${btoa('me:p@ss')}`;
  };
  const server = createServer((request, response) => {
    if (!admits(request)) return response.writeHead(407).end('who are you?');
    const { port, pathname, search } = new URL(request.url);
    const { method, headers } = request;
    const onward = forward({ host: '127.0.0.1', port, path: pathname + search, method, headers }, (answer) =>
      answer.pipe(response.writeHead(answer.statusCode, answer.headers)),
    );
    request.pipe(onward.on('error', () => response.destroy()));
  });
  server.on('connect', (request, socket) => {
    if (!admits(request)) return socket.end('HTTP/1.1 407 Who are you\r\n\r\n');
    const onward = connect(request.url.split(':')[1], '127.0.0.1', () => socket.write('HTTP/1.1 200 OK\r\n\r\n'));
    socket.pipe(onward.on('error', () => socket.destroy())).pipe(socket);
  });
  const host = await listen(world, server);
  return { seen, host, url: `http://me:p%40ss@${host}` };
}

const named = (url) => url.replace('127.0.0.1', 'skills.test');

test('a source without git, a share and the search are reached through the proxy', needs('openssl'), async (t) => {
  const world = createWorld(t);
  const proxy = await startProxy(world);
  world.repo('tools', skills('pdf'));
  const project = world.repo('project');
  const env = { HTTP_PROXY: proxy.url, SKILLMOUNT_GIT: 'builtin' };
  await world.ok(project, `add ${named((await httpGit(world)).url)}/tools`, { env });
  assert.deepEqual(names(project), ['pdf']);

  await world.ok(project, `fetch --lock ${LOCK}`);
  const share = await world.serve(['--allow-host', 'skills.test']);
  const client = coldCache(world, { http_proxy: proxy.url, SKILLMOUNT_TOKEN: share.token });
  await world.ok(project, `fetch --lock ${LOCK} --from ${named(share.url)}`, client);
  assert.match(proxy.seen.at(-1), /^POST http:\/\/skills.test:\d+\/-\/bulk/);

  const { url } = await tlsSite(world, (_, response) => response.end('{"skills":[]}'));
  const search = { HTTPS_PROXY: proxy.url, SKILLS_API_URL: named(url) };
  await world.fails(project, 'find x', /self.signed certificate/, { env: search });
  await world.ok(project, 'find x', { env: { ...search, NODE_EXTRA_CA_CERTS: world.path('cert.pem') } });
  assert.match(proxy.seen.at(-1), /^CONNECT skills.test:\d+$/);
});

test('a proxy that refuses or stalls is named, and its password is not', async (t) => {
  const world = createWorld(t);
  const [{ host }, silent] = [await startProxy(world), await silentServer(world)];
  for (const scheme of ['http', 'https']) {
    const through = (proxy) =>
      send(world, `${scheme}://skills.test`, {
        env: { [`${scheme}_proxy`]: proxy, SKILLMOUNT_TIMEOUT: proxy === silent ? '0.2' : '' },
      });
    await assert.rejects(through(`me:secret@${host}`), { message: /^[^@]*407[^@]*through the proxy at 127/ });
    await assert.rejects(through(silent), { message: `silent for 0.2 s (through the proxy at ${silent})` });
    await assert.rejects(through('ftp://me:secret@host'), { code: 'usage', message: /^https?_proxy is not [^@]*$/ });
  }
});

test('loopback and Unix sockets go past the proxy', async (t) => {
  const world = createWorld(t);
  const proxy = await startProxy(world);
  const env = { HTTP_PROXY: proxy.url };
  const socketPath = world.path('s.sock');
  const server = createServer(echo).listen(socketPath);
  world.onCleanup(() => server.close().closeAllConnections());
  assert.equal(await send(world, await site(world, echo), { env }), '200 GET');
  assert.equal(await send(world, 'http://skills.test', { env, socketPath }), '200 GET');
  assert.deepEqual(proxy.seen, []);
});

test('NO_PROXY names domains, addresses, ports and ranges', () => {
  const isDirect = (host, NO_PROXY) => !proxyFor(new URL(`https://${host}`), { HTTPS_PROXY: 'proxy:1', NO_PROXY });
  for (const [list, direct, proxied] of [
    [
      '',
      'localhost a.localhost 127.8.0.1 [::1] [::ffff:127.0.0.1] 0.0.0.0',
      'a.test 127.0.0.1.test notlocalhost a.test.',
    ],
    ['*', 'a.test 192.0.2.1', ''],
    ['A.test, .b.test,*.c.test,', 'a.test x.a.test a.test. b.test x.b.test x.c.test', 'xa.test a.test.x test'],
    ['a.test:443 b.test:8443', 'a.test b.test:8443', 'a.test:8443 b.test'],
    ['192.0.2.0/25,192.0.2.200,198.51.100.0/99', '192.0.2.127 192.0.2.200', '192.0.2.128 198.51.100.0'],
    ['2001:db8::/64,[2001:db8:1::1]:443', '[2001:db8::5] [2001:db8:1::1]', '[2001:db8:1::2] [2001:db8:1::1]:1'],
  ]) {
    const hosts = `${direct} ${proxied}`.trim().split(' ');
    assert.deepEqual(
      hosts.filter((host) => isDirect(host, list)),
      direct.split(' '),
      list,
    );
  }
  const lists = fc.array(fc.constantFrom(...'a.:/[]-, 1', '192.0.2.1', '::1')).map((parts) => parts.join(''));
  fc.assert(
    fc.property(lists, (list) => !isDirect('b.test', list) && isDirect('192.0.2.1', `${list},192.0.2.1`)),
    { seed: 4918, numRuns: 500 },
  );
  assert.equal(proxyFor(new URL('https://a.test'), { HTTP_PROXY: 'proxy:1' }), undefined);
  assert.equal(proxyFor(new URL('http://a.test'), { HTTP_PROXY: 'upper:1', http_proxy: 'lower:1' }).host, 'lower:1');
});

test('a redirect keeps the method and the body, and credentials only within their origin', async (t) => {
  const world = createWorld(t);
  const [here, there] = [await site(world, echo), await site(world, echo)];
  async function* body() {
    yield Buffer.from('data');
  }
  const put = { method: 'PUT', headers: { Authorization: 'token', cookie: 'crumb' }, body };
  assert.equal(await send(world, `${here}/301?/x`, put), '200 PUT token crumb data');
  assert.equal(await send(world, `${here}/303?/x`, put), '200 GET token crumb');
  assert.equal(await send(world, `${here}/307?${there}`, put), '200 PUT data');
  assert.equal(await send(world, `${here}/307?${there}/308?${here}`, put), '200 PUT data');
  assert.equal(await send(world, `${here}/302?/302?${there}`, { follow: ({ origin }) => origin === here }), '302 ');
  await assert.rejects(send(world, `${here}/302?again`), /more than 10 times/);
  await assert.rejects(send(world, `${here}/302?file:///x`), /from http:\/\/ to file:/);
});

test('http may redirect to https, and never back', needs('openssl'), async (t) => {
  const world = createWorld(t);
  const [plain, { url, trust }] = [await site(world, echo), await tlsSite(world, echo)];
  assert.equal(await send(world, `${plain}/302?${url}`, { trust }), '200 GET');
  await assert.rejects(send(world, `${url}/302?${plain}`, { trust }), /from https:\/\/ to http:/);
  await assert.rejects(send(world, url), /self.signed/);
});

test('a busy server, a dropped connection and a cut body are tried again, unless that is ruled out', async (t) => {
  const world = createWorld(t);
  const busy = (_, response) => response.writeHead(503).end('busy');
  const answers = [
    busy,
    busy,
    ({ socket }) => socket.destroy(),
    (_, response) => response.write('x', () => response.destroy()),
    echo,
  ];
  const url = await site(world, (request, response) => answers.shift()(request, response));
  assert.equal(await send(world, url, { retry: 'never' }), '503 busy');
  assert.equal(await send(world, url, { method: 'POST', body: 'data' }), '200 POST data');
});

test('requests share a connection, and a length past the limit is refused before the body comes', async (t) => {
  const world = createWorld(t);
  const sockets = new Set();
  const url = await site(world, (request, response) => {
    sockets.add(request.socket);
    if (request.url === '/') response.end('x');
    else response.writeHead(200, { 'content-length': 2 ** 20 + 1 }).flushHeaders();
  });
  for (let count = 0; count < 3; count++) await send(world, url);
  await assert.rejects(send(world, `${url}/large`, { limit: 'searchBytes' }), { code: 'limit' });
  assert.equal(sockets.size, 1);
});

test('a slow reader gets all of a body after which the server hangs up', async (t) => {
  const world = createWorld(t);
  for (const size of [65_536, 70_000, 1 << 20]) {
    const url = await site(world, ({ socket }) => socket.end(`HTTP/1.0 200 OK\r\n\r\n${'x'.repeat(size)}`));
    const slowly = ({ body }) => new Promise((resolve) => setTimeout(resolve, 50)).then(() => buffer(body));
    const got = await withContext({ env: world.env }, (context) =>
      request(context, { url, fail: assert.fail }, slowly),
    );
    assert.equal(got.length, size);
  }
});

test('an abort ends a request that is still connecting', { timeout: 20_000 }, async (t) => {
  const world = createWorld(t);
  const controller = new AbortController();
  const server = createTcpServer();
  const closed = new Promise((resolve) =>
    server.on('connection', (socket) =>
      socket.on('close', resolve).once('data', () => controller.abort(new Error('stopped'))),
    ),
  );
  await assert.rejects(send(world, `https://${await listen(world, server)}`, { signal: controller.signal }), /stopped/);
  await closed;
});
