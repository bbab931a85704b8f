import assert from 'node:assert/strict';
import { readdirSync } from 'node:fs';
import { test } from 'node:test';
import fc from 'fast-check';
import { eventually, write } from '../helpers/world.ts';
import { logOf, noise, PDF, parseMultistatus, startShare } from './share.ts';

const { ask, get, raw, world, server, set, digests } = await startShare();
const file = `/sets/${set}/pdf/SKILL.md`;

test('every method that writes gets 405', async () => {
  for (const method of ['PUT', 'POST', 'PATCH', 'DELETE', 'MKCOL', 'COPY', 'MOVE', 'PROPPATCH', 'LOCK', 'UNLOCK']) {
    for (const path of [file, '/new', '/-/health']) {
      const { status, headers } = await ask(method, path, { body: 'x', headers: { destination: '/copy' } });
      assert.deepEqual([method, status, headers.allow], [method, 405, 'OPTIONS, GET, HEAD, PROPFIND']);
    }
  }
  assert.equal((await get(file)).text, PDF['SKILL.md']);
});

test('each request that kills webdav-server is refused or answered', async () => {
  const deep = `<propfind xmlns="DAV:"><prop>${'<a>'.repeat(2300)}${'</a>'.repeat(2300)}</prop></propfind>`;
  const chunked = `4001\r\n${' '.repeat(0x4001)}\r\n0\r\n\r\n`;
  const cases = [
    [400, 'GET /%'],
    [400, 'PROPFIND /%', ['Depth: 0']],
    [400, 'GET /-/sets/%E0'],
    [400, `GET ${file}%00`],
    [400, 'PROPFIND /%00', ['Depth: 0']],
    [412, `PROPFIND ${file}`, ['Depth: 0', 'If: (<urn:uuid:181d4fae-7d8c-11d0-a765-00a0c91e6bf2>)']],
    [207, `PROPFIND ${file}`, ['Depth: 0', 'If: (Not <DAV:no-lock>)']],
    [413, 'PROPFIND /', ['Depth: 0', 'Content-Length: 5000000000']],
    [405, 'PUT /x', ['Content-Length: 5000000000']],
    [413, 'PROPFIND /', ['Depth: 0', 'Transfer-Encoding: chunked'], chunked],
    [207, 'PROPFIND /', ['Depth: 0', `Content-Length: ${deep.length}`], deep],
    [400, 'PROPFIND /', ['Depth: 0', 'Content-Length: 15000'], '<a>'.repeat(5000)],
    [400, 'GET /sets/../../../token'],
    [400, 'GET /sets/%2e%2e%2f%2e%2e%2f%2e%2e%2ftoken'],
    [400, 'GET /sets/..\\..\\..\\token'],
  ];
  for (const [status, ...request] of cases) assert.equal(await raw(...request), status, request[0]);
});

test('no mix of method, path, headers and body fails the server or leaves the share', async () => {
  write(world.home, { outside: 'OUTSIDE', 'store/outside': 'OUTSIDE', 'store/v1/outside': 'OUTSIDE' });
  const printable = fc.stringMatching(/^[!-~]{1,12}$/);
  const oneOf = (...values) => fc.oneof({ weight: 4, arbitrary: fc.constantFrom(...values) }, printable);
  const start = fc.constantFrom(
    '',
    '/-',
    '/-/sets',
    `/-/sets/${set}`,
    '/sets',
    '/index',
    `/sets/${set}/pdf`,
    `/skills/${digests.pdf}`,
    file,
    'http://localhost',
    'http://[',
    'x://y',
  );
  const name = oneOf(
    '',
    '.',
    '..',
    '%2e%2e',
    '..%2f..',
    '%',
    '%00',
    '%ff',
    'outside',
    'token',
    'SKILL.md',
    'medium.bin',
    'scripts',
    '__proto__',
    set,
    `bulk?set=${set}&want=`,
    'bulk?skills[]=',
    'metrics',
  );
  const path = fc
    .tuple(start, fc.array(name, { maxLength: 3, size: 'small' }))
    .map((parts) => parts.flat().join('/') || '/');
  const condition = oneOf('*', '"x"', '(Not <a>)', '(["', 'Sun, 06 Nov 1994 08:49:37 GMT');
  const headers = fc.record(
    {
      depth: oneOf('0', '1', '1', 'infinity', '-1'),
      range: oneOf('bytes=0-', 'bytes=-0', 'bytes=5-1', 'bytes=1-2,4-', 'bytes=', `bytes=${'9'.repeat(30)}-`),
      ...Object.fromEntries(['if', 'if-range', 'if-none-match', 'if-modified-since'].map((key) => [key, condition])),
    },
    { requiredKeys: ['depth'] },
  );
  const element = oneOf(
    '<getetag/>',
    '<a xmlns="b/"/>',
    '<a:b/>',
    '<xmlns/>',
    '<é xmlns=""/>',
    '<a>',
    '&x;',
    '<![CDATA[x]]>',
    '<a xmlns="http://www.w3.org/2000/xmlns/"/>',
  );
  const body = fc.oneof(
    fc.constant(undefined),
    fc.uint8Array().map((bytes) => Buffer.from(bytes)),
    fc
      .array(element, { maxLength: 3 })
      .map((parts) => `<propfind xmlns="DAV:"><prop>${parts.join('')}</prop></propfind>`),
  );
  const method = fc.constantFrom('GET', 'GET', 'PROPFIND', 'PROPFIND', 'HEAD', 'OPTIONS', 'PUT', 'TRACE', 'REPORT');
  const seen = new Set();
  await fc.assert(
    fc.asyncProperty(method, path, headers, body, async (method, path, headers, body) => {
      const { status, text } = await ask(method, path, { headers, body });
      seen.add(status);
      assert.ok(status < 500 && (status < 300 || status >= 400 || status === 304), String(status));
      assert.ok(!text.includes('OUTSIDE') && !text.includes(server.token) && !text.includes(world.home));
      if (status === 207) assert.ok(parseMultistatus(text).length > 0);
    }),
    { seed: 4918, numRuns: 2500 },
  );
  for (const status of [200, 207, 400, 404, 405, 412]) assert.ok(seen.has(status), `no request got ${status}`);
  assert.deepEqual(
    logOf(server).filter(({ level }) => level === 'error'),
    [],
  );
});

test('clients that abort or go silent leave no descriptor open', {
  skip: process.platform !== 'linux' && 'needs /proc',
}, async (t) => {
  const skills = { big: { 'huge.bin': noise(30_000_000) } };
  const { open, dial, get, server, set } = await startShare(t, { skills, env: { SKILLMOUNT_TIMEOUT: '1' } });
  const descriptors = () => readdirSync(`/proc/${server.child.pid}/fd`).length;
  const idle = descriptors();
  for (let round = 0; round < 5; round++) {
    for (const path of [`/sets/${set}/big/huge.bin`, `/-/bulk?set=${set}`]) {
      (await open('GET', path)).on('error', () => {}).destroy();
      const unread = (await open('GET', path)).on('error', () => {});
      t.after(() => unread.destroy());
    }
    const head = `PROPFIND / HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer ${server.token}\r\n`;
    for (const text of ['', head, `${head}Content-Length: 99\r\n\r\n<`]) dial().resume().write(text);
  }
  assert.ok(descriptors() > idle);
  await eventually(() => descriptors() <= idle, 'every descriptor is closed');
  assert.equal((await get('/-/health')).status, 200);
  assert.deepEqual(
    logOf(server).filter(({ level }) => level === 'error'),
    [],
  );
});
