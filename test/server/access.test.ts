import assert from 'node:assert/strict';
import { rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { cacheSet } from '../helpers/store.ts';
import { eventually, skillText } from '../helpers/world.ts';
import { logOf, startShare } from './share.ts';

const basic = (pair) => ({ token: null, headers: { authorization: `Basic ${Buffer.from(pair).toString('base64')}` } });
const tokenFor = async (world, set) => (await world.json(world.dir, `token --set sha256:${set}`)).token;

test('everything but health needs the token, as Bearer or as the Basic password', async (t) => {
  const { ask, get, server, set } = await startShare(t);
  const file = `/sets/${set}/pdf/SKILL.md`;
  for (const options of [{}, basic(`anyone:${server.token}`), basic(`:${server.token}`)]) {
    assert.equal((await get(file, options)).status, 200);
  }
  const requests = [
    ['GET', file],
    ['OPTIONS', '/'],
    ['PROPFIND', '/'],
    ['PUT', file],
    ['GET', '/-/'],
    ['GET', '/-/metrics'],
    ['GET', `/-/bulk?set=${set}`],
    ['GET', `/-/health/..${file}`],
  ];
  const wrong = [
    { token: null },
    { token: server.token.slice(1) },
    { token: `${server.token}0` },
    basic('a:'),
    { token: `${set}.${'0'.repeat(32)}` },
  ];
  for (const [method, path] of requests) {
    for (const options of wrong) {
      const { status, headers } = await ask(method, path, options);
      assert.equal(status, 401, `${method} ${path}`);
      assert.match(headers['www-authenticate'], /^Basic realm=/);
    }
  }
  assert.deepEqual(JSON.parse((await get('/-/health', { token: null })).text), { status: 'ok', service: 'skillmount' });
});

test('a set token shows its set, its skills and their indexes, and nothing else, even from memory', async (t) => {
  const { get, propfind, list, world, set, digests } = await startShare(t);
  const other = await cacheSet(world.home, { secret: { 'SKILL.md': skillText('secret') } });
  const own = { token: await tokenFor(world, set) };
  const pathsOf = (set, name, skill) => [
    `/sets/${set}/${name}/SKILL.md`,
    `/skills/${skill}/SKILL.md`,
    `/index/${set}`,
    `/index/${skill}`,
  ];
  const statuses = async (path, options) => [
    (await get(path, options)).status,
    (await propfind(path, 0, options)).status,
  ];

  for (const path of pathsOf(set, 'pdf', digests.pdf)) assert.deepEqual(await statuses(path, own), [200, 207]);
  for (const path of pathsOf(other.set, 'secret', other.digests.secret)) {
    for (const _ of ['read', 'kept']) assert.deepEqual(await statuses(path), [200, 207]);
    assert.deepEqual(await statuses(path, own), [404, 404]);
    assert.equal((await get(path, { ...own, headers: { range: 'bytes=0-1' } })).status, 404);
  }
  for (const [path, shown] of Object.entries({
    '/sets/': [set],
    '/skills/': [digests.pdf],
    '/index/': [set, digests.pdf].sort(),
  })) {
    assert.equal((await list(path)).length, 2 * shown.length);
    assert.deepEqual(await list(path, own), shown);
    assert.equal((await list(path)).length, 2 * shown.length);
  }
  for (const path of ['/-/', '/sets/', '/skills/', '/index/', `/-/bulk?skills=${other.digests.secret}`]) {
    const hidden = new RegExp(`${other.set}|${other.digests.secret}`);
    assert.match((await get(path)).text, hidden);
    assert.doesNotMatch((await get(path, own)).text, hidden);
  }
  for (const path of [`/-/sets/${other.set}`, `/-/sets/${other.set}/secret`, `/-/bulk?set=${other.set}`]) {
    assert.deepEqual([(await get(path)).status, (await get(path, own)).status], [200, 404]);
  }
  assert.equal((await get('/-/metrics', own)).status, 403);
  assert.equal((await get('/', { token: own.token.replace(set, other.set) })).status, 401);
});

test('a running server honours a rotation at once, for set tokens too', async (t) => {
  const { get, world, server, set } = await startShare(t);
  const status = async (token) => (await get(`/sets/${set}/pdf/SKILL.md`, { token })).status;
  const old = [server.token, await tokenFor(world, set)];
  assert.deepEqual(await Promise.all(old.map(status)), [200, 200]);
  const fresh = [(await world.json(world.dir, 'token --rotate')).token, await tokenFor(world, set)];
  assert.deepEqual(await Promise.all([...old, ...fresh].map(status)), [401, 401, 200, 200]);

  const file = join(world.home, 'token');
  writeFileSync(file, '\ufeffchosen-by-hand\r\n');
  assert.deepEqual([await status(fresh[0]), await status('chosen-by-hand')], [401, 200]);
  rmSync(file);
  assert.deepEqual([await status('chosen-by-hand'), await status(null)], [401, 401]);
});

test('on loopback, a foreign host name is refused unless it is allowed', async (t) => {
  const { get } = await startShare(t, { args: ['--no-auth', '--allow-host', 'Skills.Example.test'] });
  const status = async (host) => (await get('/', { token: null, headers: { host } })).status;
  for (const host of ['localhost', 'LOCALHOST.:1', '127.0.0.1:4918', '[::1]:4918', 'skills.example.test:443']) {
    assert.equal(await status(host), 200, host);
  }
  for (const host of ['evil.test', 'localhost.evil.test', '127.0.0.1.evil.test', 'localhost:1@evil.test', 'skills']) {
    assert.equal(await status(host), 403, host);
  }
});

test('on a network, an IP address and a service name are asked for the token, and a token vouches for any name', async (t) => {
  const { get } = await startShare(t, { args: ['--listen', '0.0.0.0:0'] });
  const statuses = async (host) => [
    (await get('/', { token: null, headers: { host } })).status,
    (await get('/', { headers: { host } })).status,
  ];
  assert.deepEqual(await statuses('172.17.0.1:4918'), [401, 200]);
  assert.deepEqual(await statuses('skill_share:4918'), [401, 200]);
  assert.deepEqual(await statuses('skills.default.svc.cluster.local'), [403, 200]);
});

test('no token reaches the output or the log, wherever a client puts it', async (t) => {
  const { get, raw, world, server, set } = await startShare(t, { args: ['--log-level', 'debug'] });
  const setToken = await tokenFor(world, set);
  for (const token of [server.token, setToken]) {
    await get(`/${token}/x?token=${token}`, { token, headers: { referer: token, cookie: token } });
    await get('/', basic(`${token}:wrong`));
    await raw(`GET http://user:${token}@localhost/sets/`);
  }
  await eventually(() => logOf(server).filter(({ method }) => method).length === 6);
  assert.deepEqual(
    logOf(server)
      .filter(({ level }) => level === 'warn')
      .map(({ status }) => status),
    [401, 401],
  );
  for (const secret of [server.token, setToken.slice(65)]) assert.ok(!(server.stdout + server.stderr).includes(secret));
});
