// The download against shares that misbehave. `from.test.ts` has the well-behaved ones.
import assert from 'node:assert/strict';
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { test } from 'node:test';
import { gzipSync } from 'node:zlib';
import fc from 'fast-check';
import { pack } from 'tar-stream';
import { entriesOfSkills, packTar } from '../../cache/archive.ts';
import { sha256 } from '../../cache/digest.ts';
import { cacheOf } from '../../cache/layout.ts';
import { notIntact } from '../../cache/repair.ts';
import { downloadSetIndex, fetchFromShare } from '../../resolver/fetch/share/download.ts';
import { withContext } from '../../support/context.ts';
import { listIfExists, removeTree } from '../../support/files.ts';
import { forever } from '../helpers/git-servers.ts';
import { cacheSet } from '../helpers/store.ts';
import { createWorld, read, skillText } from '../helpers/world.ts';

const FILES = {
  a: { 'SKILL.md': skillText('a'), 'run.sh': { executable: '#!/bin/sh\n' }, empty: '' },
  b: { 'SKILL.md': skillText('b'), 'big.bin': randomBytes(300_000) },
};

/** A share that answers as `share.answer` says, and a client with an empty cache. */
async function setUp(t) {
  const world = createWorld(t);
  const origin = cacheOf(world.path('origin'));
  const { set, digests } = await cacheSet(origin.home, FILES);
  const skills = Object.entries(digests).map(([name, digest]) => ({ name, digest }));
  const share = { world, origin, set, digests, skills, requests: [], store: cacheOf(world.home) };
  const server = createServer((request, response) => {
    share.requests.push(request.url);
    share.answer(request, response);
  }).listen(0, '127.0.0.1');
  await once(server, 'listening');
  world.onCleanup(() => server.close().closeAllConnections());
  const url = `http://127.0.0.1:${server.address().port}`;
  const call = (action, options) => withContext({ env: world.env, ...options }, action);
  return Object.assign(share, {
    tar: await buffer(packTar(entriesOfSkills(origin, Object.values(digests)))),
    download: (wanted = skills, options = {}) =>
      call((context) => fetchFromShare(context, { url, skills: wanted }, wanted), options),
    setIndex: () => call((context) => downloadSetIndex(context, url, set)),
    serveFile(request, response) {
      const file = join(origin.root, decodeURIComponent(request.url));
      if (existsSync(file)) response.end(readFileSync(file));
      else response.writeHead(404).end();
    },
    async refuses(expected, ...args) {
      await assert.rejects(share.download(...args), expected);
      const kept = ['v1/skills', 'v1/index', 'tmp'].flatMap((area) => listIfExists(join(world.home, 'store', area)));
      assert.deepEqual(kept, []);
    },
    async succeeds() {
      assert.deepEqual(await share.download(), []);
      assert.deepEqual(await notIntact(share.store, skills), []);
    },
  });
}

function entry(name, content) {
  return { name, mode: 0o444, size: Buffer.byteLength(content), content: [Buffer.from(content)] };
}

test('wrong bytes in the last skill leave even the first unpublished, and are not retried', async (t) => {
  const share = await setUp(t);
  const forged = Buffer.from(share.tar);
  forged[forged.length - 100_000] ^= 1;
  share.answer = (_, response) => response.end(forged);
  await share.refuses({ code: 'integrity', message: /wrong bytes for b\/big.bin/ });
  assert.equal(share.requests.length, 1);
});

test('entries that the index does not promise are refused', async (t) => {
  const share = await setUp(t);
  const { a } = share.digests;
  const index = entry(`index/${a}`, read(share.origin.root, 'index', a));
  const streams = [
    [index, entry(`skills/${a}/../../../../../escaped`, 'x')],
    [entry(share.world.path('escaped'), 'x')],
    [index, index],
    [entry(`index/${sha256('x')}`, 'x')],
    [entry(`index/${a}`, 'forged')],
    [index, entry(`skills/${a}/SKILL.md`, `${skillText('a')}and more`)],
  ];
  for (const entries of streams) {
    share.answer = (_, response) => packTar(entries).pipe(response);
    await share.refuses({ code: 'integrity' });
  }
  share.answer = (_, response) => {
    const tar = pack();
    tar.entry({ name: index.name }, index.content[0]);
    tar.entry({ name: `skills/${a}/SKILL.md`, type: 'symlink', linkname: share.world.user });
    tar.finalize();
    tar.pipe(response);
  };
  await share.refuses({ message: /not a file/ });
  assert.deepEqual(readdirSync(share.world.dir).sort(), ['home', 'origin', 'user']);
});

test('an index with the right digest still may not lead out of the skill', async (t) => {
  const share = await setUp(t);
  const index = `${sha256('x')} 644 1 ../../../escaped\n`;
  const digest = sha256(index);
  share.answer = (_, response) =>
    packTar([entry(`index/${digest}`, index), entry(`skills/${digest}/../../../escaped`, 'x')]).pipe(response);
  await share.refuses({ code: 'invalid-skill' }, [{ name: 'evil', digest }]);
});

test('a stream without end is refused: padding, headers, a file or an index', async (t) => {
  const share = await setUp(t);
  const extendedHeader = (await buffer(packTar([entry('é', '')]))).subarray(0, 1024);
  for (const [start, filler] of [
    [share.tar, Buffer.alloc(65_536)],
    ['', extendedHeader],
  ]) {
    share.answer = (_, response) => {
      response.write(start);
      forever(response, filler);
    };
    await share.refuses({ code: 'integrity', message: /more than its indexes promise|not a file/ });
  }
  for (const endless of ['/big.bin', '/index/']) {
    share.answer = (request, response) =>
      request.url.includes(endless) ? forever(response, Buffer.alloc(65_536)) : share.serveFile(request, response);
    await share.refuses({ code: 'integrity', message: /too many bytes/ });
  }
});

test('a compressed answer is taken, taken up after a cut, and refused if it is a bomb, endless or broken', async (t) => {
  const share = await setUp(t);
  const compressed = (response) => response.writeHead(200, { 'content-type': 'application/gzip' });
  const whole = gzipSync(share.tar);
  for (const [filler, message] of [
    [gzipSync(Buffer.alloc(1 << 24)), /more than its indexes promise/],
    [Buffer.concat(Array(3000).fill(gzipSync(''))), /compressed data that holds nothing/],
    [Buffer.alloc(65_536, 'not gzip'), /a broken archive/],
  ]) {
    share.answer = (_, response) => {
      compressed(response).write(whole);
      forever(response, filler);
    };
    await share.refuses({ code: 'integrity', message });
  }
  const answers = [whole.subarray(0, 50), whole];
  share.answer = ({ headers }, response) =>
    compressed(response).end(headers.accept.includes('application/gzip') ? answers.shift() : '');
  await share.succeeds();
});

test('a change to any byte of a stream is either harmless or refused', async (t) => {
  const share = await setUp(t);
  const [a] = share.skills;
  const tar = await buffer(packTar(entriesOfSkills(share.origin, [a.digest])));
  const property = fc.asyncProperty(fc.nat(tar.length - 1), fc.integer({ min: 1, max: 255 }), async (at, bits) => {
    const changed = Buffer.from(tar);
    changed[at] ^= bits;
    share.answer = (_, response) => response.end(changed);
    removeTree(share.world.home);
    const error = await share.download([a]).then(
      () => undefined,
      (thrown) => thrown,
    );
    assert.deepEqual(await notIntact(share.store, [a]), error ? [a] : []);
    if (error) assert.equal(error.code, 'integrity');
  });
  await fc.assert(property, { seed: 4918, numRuns: 60 });
});

test('a stream that is cut once is taken up at the skill where it broke', async (t) => {
  const share = await setUp(t);
  share.answer = (_, response) => {
    if (share.requests.length > 1) packTar(entriesOfSkills(share.origin, [share.digests.b])).pipe(response);
    else response.end(share.tar.subarray(0, 100_000));
  };
  await share.succeeds();
  assert.deepEqual(share.requests, [`/-/bulk?set=${share.set}`, `/-/bulk?set=${share.set}&want=Ag`]);
});

test('failures that last are given up on, with nothing published', { concurrency: true }, async (t) => {
  const cut = (share, response) => response.write(share.tar.subarray(0, 2000), () => response.destroy());
  const failures = [
    ['cut', cut, /broke off|cannot reach/],
    ['busy', (_, response) => response.writeHead(503).end(), /answered 503/],
    ['silent', () => {}, /silent for/],
    ['stalled', (share, response) => response.write(share.tar.subarray(0, 2000)), /silent for/],
  ];
  const tests = failures.map(([name, answer, message]) =>
    t.test(name, async (t) => {
      const share = await setUp(t);
      share.answer = (_, response) => answer(share, response);
      const env = { ...share.world.env, SKILLMOUNT_TIMEOUT: '0.3' };
      await share.refuses({ code: 'unreachable', message }, share.skills, { env });
      assert.equal(share.requests.length, 5);
    }),
  );
  await Promise.all(tests);
});

test('a static server is retried file by file', async (t) => {
  const share = await setUp(t);
  share.answer = (request, response) => {
    const first = share.requests.indexOf(request.url) === share.requests.length - 1;
    if (first && request.url.endsWith('big.bin')) response.write('start', () => response.destroy());
    else if (first && request.url.startsWith('/index/')) response.writeHead(429).end();
    else share.serveFile(request, response);
  };
  await share.succeeds();
  assert.equal(share.requests.filter((url) => url.endsWith('run.sh')).length, 1);
});

test('however a static server says that it has no bulk download, the files are asked for', async (t) => {
  const share = await setUp(t);
  for (const [status, headers] of [
    [403, { 'content-type': 'text/plain' }],
    [403],
    [414],
    [302, { location: '/404' }],
    [200, { 'content-type': 'text/html' }],
  ]) {
    removeTree(share.world.home);
    share.answer = (request, response) =>
      request.url.startsWith('/-/')
        ? response.writeHead(status, headers).end('<p>')
        : share.serveFile(request, response);
    await share.succeeds();
  }
});

test('a static server with a wrong file is refused, and one with a file missing lacks that skill', async (t) => {
  const share = await setUp(t);
  const answerBig = (status) => (request, response) =>
    request.url.endsWith('big.bin') ? response.writeHead(status).end('x') : share.serveFile(request, response);
  share.answer = answerBig(200);
  await share.refuses({ code: 'integrity', message: /wrong bytes for b\/big.bin/ });
  share.answer = answerBig(404);
  assert.deepEqual(await share.download(), [share.skills[1]]);
  assert.deepEqual(listIfExists(join(share.store.root, 'skills')), [share.digests.a]);
});

test("a set's index must hash to its digest, and a redirect is named but not followed", async (t) => {
  const share = await setUp(t);
  share.answer = share.serveFile;
  assert.deepEqual(await share.setIndex(), share.skills);
  share.answer = (_, response) => response.end(`${share.digests.a} other\n`);
  await assert.rejects(share.setIndex(), { code: 'integrity' });
  share.answer = (_, response) => response.writeHead(302, { location: '/elsewhere' }).end();
  await assert.rejects(share.setIndex(), /redirects to \/elsewhere/);
  assert.ok(!share.requests.includes('/elsewhere'));
});

test('a refusal is not taken for a lack of skills', async (t) => {
  const share = await setUp(t);
  share.answer = (_, response) => response.writeHead(403, { 'content-type': 'text/plain' }).end('unknown host');
  await share.refuses({ code: 'denied', hint: /--allow-host/ });
});

test('an abort stops a download under way and leaves nothing', async (t) => {
  const share = await setUp(t);
  for (const stallAt of ['/-/bulk', 'big.bin']) {
    const controller = new AbortController();
    share.answer = (request, response) => {
      if (request.url.includes(stallAt)) response.write('x', () => controller.abort(new Error('stopped')));
      else share.serveFile(request, response);
    };
    await share.refuses(/stopped/, share.skills, { signal: controller.signal });
  }
});
