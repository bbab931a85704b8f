import assert from 'node:assert/strict';
import { chmodSync, rmSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { eventually } from '../helpers/world.ts';
import { logOf, overwrite, PDF, sha256, startShare } from './share.ts';

const { ask, get, set, digests } = await startShare();

for (const name of ['SKILL.md', 'medium.bin', 'large.bin']) {
  const content = Buffer.from(PDF[name]);
  const size = content.length;
  const etag = `"${sha256(content)}"`;
  const path = `/sets/${set}/pdf/${name}`;

  test(`${name}: the first GET, a repeat and HEAD agree, with the file's hash as ETag`, async () => {
    const responses = [await ask('HEAD', path), await get(path), await get(path), await ask('HEAD', path)];
    assert.deepEqual(
      responses.map(({ body }) => sha256(body)),
      ['', content, content, ''].map(sha256),
    );
    const [first, ...rest] = responses.map(({ status, headers: { date, ...headers } }) => ({ status, ...headers }));
    for (const other of rest) assert.deepEqual(other, first);
    assert.deepEqual(
      [first.status, first.etag, first['content-length'], first['cache-control'], first['accept-ranges']],
      [200, etag, String(size), 'private, max-age=31536000, immutable', 'bytes'],
    );
  });

  test(`${name}: ranges and conditions are the same from disk and from memory`, async () => {
    const modified = (await ask('HEAD', path)).headers['last-modified'];
    const earlier = 'Sun, 06 Nov 1994 08:49:37 GMT';
    const half = size >> 1;
    const cases = [
      [{ range: 'bytes=0-0' }, 206, 0, 0],
      [{ range: `bytes=3-${half}` }, 206, 3, half],
      [{ range: `bytes=${half}-` }, 206, half, size - 1],
      [{ range: `bytes=5-${size * 2}` }, 206, 5, size - 1],
      [{ range: 'bytes=-7' }, 206, size - 7, size - 1],
      [{ range: `bytes=-${size + 1}` }, 206, 0, size - 1],
      [{ range: 'bytes=0-3,2-5' }, 206, 0, 5],
      [{ range: 'bytes=0-1,8-9' }, 200],
      [{ range: 'lines=0-1' }, 200],
      [{ range: `bytes=${size}-` }, 416],
      [{ range: 'bytes=1-2', 'if-range': etag }, 206, 1, 2],
      [{ range: 'bytes=1-2', 'if-range': modified }, 206, 1, 2],
      [{ range: 'bytes=1-2', 'if-range': `W/${etag}` }, 200],
      [{ range: 'bytes=1-2', 'if-range': earlier }, 200],
      [{ 'if-none-match': `"other", W/${etag}` }, 304],
      [{ 'if-none-match': '*', range: 'bytes=1-2' }, 304],
      [{ 'if-none-match': '"other"', 'if-modified-since': modified }, 200],
      [{ 'if-modified-since': modified }, 304],
      [{ 'if-modified-since': earlier }, 200],
      [{ 'if-modified-since': 'soon 3000' }, 200],
      [{ 'if-match': etag, 'if-unmodified-since': earlier }, 200],
      [{ 'if-match': `W/${etag}` }, 412],
      [{ 'if-unmodified-since': earlier }, 412],
      [{ 'if-unmodified-since': 'Sun Nov  6 08:49:37 1994' }, 412],
      [{ if: `(<urn:lock>) ([${etag}] Not <DAV:no-lock>)` }, 200],
      [{ if: '(["other"])' }, 412],
    ];
    for (const [at, [headers, status, start = 0, end = size - 1]] of cases.entries()) {
      // A query that has not been seen is not in memory.
      for (const target of [`${path}?${at}`, path]) {
        const response = await get(target, { headers });
        const range = { 206: `bytes ${start}-${end}/${size}`, 416: `bytes */${size}` }[status];
        assert.deepEqual([headers, response.status, response.headers['content-range']], [headers, status, range]);
        if (status < 300) assert.ok(response.body.equals(content.subarray(start, end + 1)), JSON.stringify(headers));
      }
    }
  });
}

test('a small file that has grown is damaged, and is served again once it is mended', async (t) => {
  const { get, world, set } = await startShare(t);
  const path = `/sets/${set}/pdf/SKILL.md`;
  overwrite(join(world.store, path), `${PDF['SKILL.md']}more`);
  assert.equal((await get(path)).status, 500);
  overwrite(join(world.store, path), PDF['SKILL.md']);
  assert.equal((await get(path)).text, PDF['SKILL.md']);
});

test('an empty file is served, and has no range', async () => {
  const path = `/skills/${digests.pdf}/empty`;
  const { status, text } = await get(path);
  assert.deepEqual([status, text], [200, '']);
  assert.equal((await get(path, { headers: { range: 'bytes=0-' } })).status, 416);
});

test('an index hashes to its name, and its date is not the time it was last used', async () => {
  const { body, headers } = await get(`/index/${set}`);
  assert.equal(sha256(body), set);
  assert.equal(headers['last-modified'], 'Sat, 01 Jan 2000 00:00:00 GMT');
});

test('damage is never served, whole or in part, and the log says how to repair it', async (t) => {
  const { get, world, server, set, digests } = await startShare(t);
  const folder = join(world.store, 'sets', set, 'pdf');
  const large = Buffer.from(PDF['large.bin']);
  large[large.length - 1] ^= 1;
  overwrite(join(folder, 'large.bin'), large);
  overwrite(join(folder, 'SKILL.md'), PDF['SKILL.md'].replace('v1', 'v2'));
  overwrite(join(folder, 'medium.bin'), '');
  chmodSync(folder, 0o755);
  rmSync(join(folder, 'empty'));
  symlinkSync(join(world.home, 'token'), join(folder, 'empty'));
  for (const name of ['SKILL.md', 'medium.bin', 'large.bin', 'empty']) {
    for (const headers of name === 'empty' ? [{}] : [{}, { range: 'bytes=0-9' }]) {
      const { status, text } = await get(`/sets/${set}/pdf/${name}`, { headers });
      assert.deepEqual(
        [status, text],
        [500, 'the cache is damaged here; on the server, run: skillmount verify --repair\n'],
      );
    }
  }
  overwrite(join(world.store, 'index', digests.pdf), 'cut');
  assert.equal((await get(`/index/${digests.pdf}`)).status, 500);
  const entry = await eventually(() => logOf(server).find(({ level }) => level === 'error'));
  assert.equal(entry.msg, `${folder}/SKILL.md does not match its digest`);
  assert.match((await get('/-/metrics')).text, /^skillmount_failures_total\{code="integrity"\} 8$/m);

  overwrite(join(folder, 'SKILL.md'), PDF['SKILL.md']);
  assert.equal((await get(`/sets/${set}/pdf/SKILL.md`)).text, PDF['SKILL.md']);
});

test('a large file is read once for many ranges, and later damage still cuts the response off', async (t) => {
  const { get, world, server, digests } = await startShare(t);
  const path = `/skills/${digests.pdf}/large.bin`;
  const range = (start) => get(path, { headers: { range: `bytes=${start}-${start + 99}` } });
  await range(0);
  const large = Buffer.from(PDF['large.bin']);
  large[2_000_000] ^= 1;
  overwrite(join(world.store, path), large);
  // Hashing the file again would have found the damage.
  assert.deepEqual((await range(1000)).body, large.subarray(1000, 1100));
  await assert.rejects(range(1_999_950), { code: 'ECONNRESET' });
  await assert.rejects(get(path), { code: 'ECONNRESET' });
  await eventually(() => logOf(server).filter(({ code }) => code === 'integrity').length === 2);
});
