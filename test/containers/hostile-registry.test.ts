import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { Readable } from 'node:stream';
import { buffer } from 'node:stream/consumers';
import { test } from 'node:test';
import { gzipSync } from 'node:zlib';
import fc from 'fast-check';
import { Header } from 'tar/header';
import { packTar, readTar } from '../../cache/archive.ts';
import { listIfExists } from '../../support/files.ts';
import { serveHttp } from '../helpers/registry.ts';
import { cacheSet } from '../helpers/store.ts';
import { createWorld, read, skillText, write } from '../helpers/world.ts';

const file = (name, text) => ({ name, mode: 0o644, size: text.length, content: [Buffer.from(text)] });
const layerOf = async (...entries) => gzipSync(await buffer(packTar(entries)));
const [A, B] = ['a', 'b'].map((name) => file(`${name}/SKILL.md`, skillText(name)));

/** A stand-in registry with a true image of two skills. `answers` replaces its manifest, config or layer. */
async function setUp(t) {
  const world = createWorld(t);
  const { set } = await cacheSet(world.home, { a: { 'SKILL.md': skillText('a') }, b: { 'SKILL.md': skillText('b') } });
  const { image } = await world.json(world.dir, `export --set ${set} --format oci image`);
  const blob = (digest) => readFileSync(world.path('image/blobs/sha256', digest.slice(7)));
  const manifest = JSON.parse(blob(image));
  const layers = [{ ...manifest.layers[0], size: 100_000 }];
  const truth = {
    manifest: JSON.stringify({ ...manifest, layers }),
    config: blob(manifest.config.digest),
    layer: blob(layers[0].digest),
  };
  let answers;
  const origin = await serveHttp(world, (request, response) => {
    const part = request.url.includes('/manifests/')
      ? 'manifest'
      : request.url.endsWith(layers[0].digest)
        ? 'layer'
        : 'config';
    const answer = answers[part] ?? truth[part];
    typeof answer === 'function' ? answer(response, request) : response.end(answer);
  });
  const { host } = new URL(origin);
  write(world.user, { '.docker/config.json': JSON.stringify({ auths: { [host]: { auth: btoa('me:secret') } } }) });
  let homes = 0;
  const fetch = async (given, problem) => {
    answers = given;
    const home = world.path(`cold-${homes++}`);
    const args = [world.dir, `fetch --set ${set} --from oci://${host}/skills`];
    const options = { env: { SKILLMOUNT_HOME: home } };
    await (problem ? world.fails(...args, problem, options) : world.ok(...args, options));
    assert.equal(listIfExists(`${home}/store/v1/skills`).length, problem ? 0 : 2);
    assert.deepEqual(listIfExists(`${home}/store/tmp`), []);
  };
  return { world, truth, fetch };
}

function endless(first, piece) {
  function* pieces() {
    yield first;
    for (;;) yield piece;
  }
  return (response) => Readable.from(pieces()).pipe(response);
}

test('nothing is kept from a registry that sends other bytes, odd paths or no end', async (t) => {
  const { world, truth, fetch } = await setUp(t);
  const other = await cacheSet(world.home, { a: { 'SKILL.md': 'other' } });
  const link = Buffer.alloc(512);
  new Header({ path: 'a/link', type: 'SymbolicLink', linkpath: '..', size: 0 }).encode(link);
  const cases = [
    [{ manifest: endless('{', ' '.repeat(65_536)) }, /more than 4 MiB/],
    [{ manifest: truth.manifest.replace('sha256:', '../../') }, /not an exported set/],
    [
      { config: JSON.stringify({ 'skillmount.index': read(world.store, 'index', other.set) }) },
      /another set for the tag/,
    ],
    [{ layer: await layerOf(A, file('b/SKILL.md', 'evil')) }, /wrong bytes for b/],
    [{ layer: await layerOf(A, { ...B, mode: 0o755 }) }, /wrong bytes for b/],
    [{ layer: await layerOf(A) }, /an image without b/],
    [{ layer: await layerOf(A, A, B) }, /a broken layer/],
    [{ layer: await layerOf(file('a/../escaped', 'x'), A, B) }, /has the part "\.\."/],
    [{ layer: gzipSync(link) }, /not a file: a\/link/],
    [{ layer: 'not gzip' }, /a broken layer/],
    [{ layer: endless(gzipSync(''), Buffer.concat(Array(500).fill(gzipSync('')))) }, /larger than its manifest says/],
  ];
  for (const [answers, problem] of cases) await fetch(answers, problem);
});

test('a layer that breaks off is fetched again', async (t) => {
  const { truth, fetch } = await setUp(t);
  let requests = 0;
  const cut = (response) => response.write(truth.layer.subarray(0, 60), () => response.destroy());
  await fetch({ layer: (response) => (requests++ === 0 ? cut(response) : response.end(truth.layer)) });
  assert.equal(requests, 2);
});

test('credentials reach neither the host of a blob nor a token server without TLS', async (t) => {
  const { world, truth, fetch } = await setUp(t);
  const seen = [];
  const storage = await serveHttp(world, (request, response) => {
    seen.push([request.url, request.headers.authorization]);
    if (request.url === '/blob') return response.end(truth.layer);
    response.writeHead(401, { 'www-authenticate': `Bearer realm="${storage}/token"` }).end();
  });
  const challenge = (response, header) => response.writeHead(401, { 'www-authenticate': header }).end();
  const redirect =
    (path) =>
    (response, { headers }) =>
      headers.authorization
        ? response.writeHead(307, { location: storage + path }).end()
        : challenge(response, 'Basic');
  await fetch({ layer: redirect('/blob') });
  await fetch(
    { layer: (response) => response.writeHead(307, { location: `${storage}/greedy` }).end() },
    /needs credentials/,
  );
  assert.deepEqual(seen, [
    ['/blob', undefined],
    ['/greedy', undefined],
  ]);
  await fetch(
    { manifest: (response) => challenge(response, `Bearer realm="${storage.replace('http', 'ftp')}"`) },
    /not an https URL/,
  );
});

test('any names and contents come back from a tar as they were packed', async () => {
  const name = fc.string({ unit: fc.constantFrom(...'ab 表=#'), minLength: 1, maxLength: 150, size: 'max' });
  const files = fc.array(fc.tuple(name, fc.string({ maxLength: 1100, size: 'max' })), { maxLength: 4 });
  const fail = (what) => new Error(what);
  const roundTrip = async (packed) => {
    const found = [];
    for await (const { name, content } of readTar(packTar(packed.map((each) => file(...each))), fail, fail)) {
      found.push([name, String(await buffer(Readable.from(content)))]);
    }
    assert.deepEqual(found, packed);
  };
  await fc.assert(fc.asyncProperty(files, roundTrip), { seed: 1, numRuns: 50 });
});
