import assert from 'node:assert/strict';
import { randomBytes } from 'node:crypto';
import { createServer } from 'node:http';
import { describe, test } from 'node:test';
import { gitDaemon, httpGit, listen, silentServer } from '../helpers/git-servers.ts';
import { createWorld, read, skills, skillText, write } from '../helpers/world.ts';
import { bothFiles, cached, coldCache, commitRawTree, entries, LOCK, MANIFEST, names, pins, VECTOR } from './pinned.ts';

async function serve(t, files, options) {
  const world = createWorld(t);
  const upstream = world.repo('tools', files);
  const server = await httpGit(world, options);
  return { world, upstream, server, source: `${server.url}/tools`, project: world.repo('project') };
}

for (const transport of ['git', 'builtin']) {
  describe(`through ${transport}`, () => {
    const env = { SKILLMOUNT_GIT: transport };

    test('each kind of ref gives its commit and the known digest', async (t) => {
      const { world, upstream, source, project } = await serve(t, VECTOR.files);
      const first = world.git(upstream, 'rev-parse', 'HEAD');
      world.git(upstream, 'tag', 'light');
      world.git(upstream, 'tag', '-a', '-m', 'one', 'annotated');
      world.git(upstream, 'tag', 'both');
      world.git(upstream, 'branch', 'release/1');
      const second = world.commit(upstream, { 'README.md': 'two' });
      world.git(upstream, 'branch', 'both');
      const third = world.commit(upstream, { 'README.md': 'three' });
      world.git(upstream, 'branch', '-m', 'main', 'trunk');
      const refs = { '': third, light: first, annotated: first, 'release/1': first, both: second };
      for (const [ref, commit] of Object.entries({ ...refs, 'refs/tags/both': first, [second]: second })) {
        write(project, { [MANIFEST]: null, [LOCK]: null });
        await world.ok(project, ['add', source, ...(ref ? ['--ref', ref] : [])], { env });
        assert.deepEqual(pins(project).a, { source, ref: ref || 'trunk', commit, path: 'a', digest: VECTOR.digest });
        assert.equal(entries(project)[0].ref, ref || 'trunk');
      }
    });

    test('links are resolved, and a path that is refused costs only its own skill', async (t) => {
      const files = {
        ...VECTOR.files,
        'a/scripts': { link: '../shared' },
        'shared/x.sh': { executable: '#!/bin/sh\n' },
      };
      const { world, upstream, source, project } = await serve(t, files);
      await world.ok(project, ['add', source], { env });
      assert.equal(pins(project).a.digest, VECTOR.digest);

      const bad = (name, file) => ({ [name]: { 'SKILL.md': skillText(name), [file]: 'x' } });
      commitRawTree(world, upstream, { ...bad('good', 'x'), ...bad('slash', 'a\\b'), ...bad('dots', '..') });
      const { stderr } = await world.ok(project, ['add', source, '--all'], { env });
      assert.match(stderr, /skipped: dots holds \.\..*\n.*skipped: slash holds a\\b/);
      assert.deepEqual(names(project), ['a', 'good']);
    });

    for (const [kind, options] of Object.entries({
      'a forge': {},
      'a server without filters': { filter: false },
      'a protocol v0 server': { v0: true, filter: false, anyObject: false },
      'a protocol v0 server with filters': { v0: true, anyObject: false },
    })) {
      test(`${kind} gives the tip, and later the commit that is no longer one`, async (t) => {
        const { world, upstream, source, project } = await serve(t, VECTOR.files, options);
        await world.ok(project, ['add', source], { env });
        assert.equal(pins(project).a.digest, VECTOR.digest);
        world.commit(upstream, { 'a/new.md': 'new' });
        const { skills: fetched } = await world.json(project, `fetch --lock ${LOCK}`, coldCache(world, env));
        assert.deepEqual([fetched[0].digest, fetched[0].fetched], [VECTOR.digest, true]);
      });
    }

    test('a missing repository, ref or commit is named', async (t) => {
      const { world, source, project } = await serve(t, VECTOR.files);
      await world.fails(project, `add ${source}-not`, /cannot fetch http.*tools-not/, { env });
      await world.fails(project, `add ${source} --ref mian`, /no branch or tag mian\nhint: did you mean main/, { env });
      await world.fails(project, `add ${source} --ref ${'1a'.repeat(20)}`, /has no commit 1a1a/, { env });
    });

    test('a web page where a repository should be is a failure', async (t) => {
      const world = createWorld(t);
      const host = await listen(
        world,
        createServer((_, response) => response.end('<html>Sign in</html>')),
      );
      await world.fails(world.repo('project'), `add http://${host}/tools`, /^error: .*http:\/\/127/, { env });
    });

    test('a remote that stalls, at once or within the pack, times out and changes nothing', async (t) => {
      const intercept = (request, response) =>
        request.method === 'POST' &&
        response.writeHead(200, { 'content-type': 'application/x-git-upload-pack-result' }).write('0008NAK\n00');
      const { world, source, project } = await serve(t, VECTOR.files, { v0: true, intercept });
      const options = { env: { ...env, SKILLMOUNT_TIMEOUT: '1' } };
      const sources = [source, `http://${await silentServer(world)}/tools`];
      await Promise.all(
        sources.map((url) => world.fails(project, ['add', url], /timed out: it sent nothing for 1 s/, options)),
      );
      assert.deepEqual(bothFiles(project), [false, false]);
    });

    test('a password in the URL opens a private repository, and a wrong one is refused', async (t) => {
      const { world, server, source, project } = await serve(t, VECTOR.files, { auth: 'me:p@ss/word' });
      await world.fails(project, ['add', source], /hint: .*credential helper/, { env });
      await world.fails(project, `add http://me:wrong@${server.host}/tools`, /[Aa]uthentication failed/, { env });
      await world.ok(project, `add http://me:p%40ss%2Fword@${server.host}/tools`, { env });
      assert.deepEqual([pins(project).a.source, pins(project).a.digest], [source, VECTOR.digest]);
    });
  });
}

for (const filter of [false, true]) {
  test(`a git daemon that hands out only tips still gives an old commit (filters: ${filter})`, async (t) => {
    const world = createWorld(t);
    const [upstream, project] = [world.repo('tools', VECTOR.files), world.repo('project')];
    await world.ok(project, `add ${await gitDaemon(world, { v0: true, filter })}/tools`);
    world.commit(upstream, { 'a/new.md': 'new' });
    const { skills: fetched } = await world.json(project, `fetch --lock ${LOCK}`, coldCache(world));
    assert.deepEqual([fetched[0].digest, fetched[0].fetched], [VECTOR.digest, true]);
  });
}

test('with no git on PATH, fetch --lock works over http and says what it cannot reach', async (t) => {
  const { world, source, project } = await serve(t, VECTOR.files);
  await world.ok(project, ['add', source]);
  const image = write(world.path('image'), { 'lock.yaml': read(project, LOCK) });
  const options = coldCache(world, { PATH: image });
  await world.ok(image, 'fetch --lock lock.yaml', options);
  const folder = cached(world, project, 'a').replace(world.home, options.env.SKILLMOUNT_HOME);
  assert.equal(read(folder, 'scripts/x.sh'), '#!/bin/sh\n');

  write(image, { 'lock.yaml': read(project, LOCK).replace('http://', 'ssh://') });
  await world.fails(image, 'fetch --lock lock.yaml', /without the git program/, coldCache(world, { PATH: image }));
});

test('one small skill of a 100 MB repository moves under 1 MB, in two packs', async (t) => {
  const world = createWorld(t);
  world.git(world.dir, 'config', '--global', 'core.compression', '0');
  const others = Array.from({ length: 100 }, (_, at) => [
    [`skills/s${at}/SKILL.md`, skillText(`s${at}`, randomBytes(16_000).toString('hex'))],
    [`skills/s${at}/data.bin`, randomBytes(1 << 20)],
  ]);
  world.repo('big', { ...Object.fromEntries(others.flat()), ...VECTOR.files });
  const server = await httpGit(world);
  const project = world.repo('project');
  await world.ok(project, `add ${server.url}/big --skill a`);
  assert.equal(pins(project).a.digest, VECTOR.digest);
  assert.ok(server.bytes < 100_000, `${server.bytes} bytes`);
  assert.equal(server.fetches, 2);

  server.bytes = 0;
  await world.ok(project, `fetch --lock ${LOCK}`, coldCache(world));
  assert.ok(server.bytes < 100_000, `${server.bytes} bytes`);
});

test('memory does not follow the size of what is fetched', {
  skip: process.platform !== 'linux' && 'needs /proc',
}, async (t) => {
  const world = createWorld(t);
  const large = Array.from({ length: 4 }, (_, at) => [`skills/large/${at}.bin`, Buffer.alloc(50 << 20, at)]);
  world.repo('big', { ...skills('small', 'large'), ...Object.fromEntries(large) });
  // Not maxRSS, which starts at the peak of the parent process.
  write(world.dir, {
    'peak.cjs':
      "const fs = require('node:fs'); process.on('exit', () => console.error(fs.readFileSync('/proc/self/status', 'utf8').match(/VmHWM:\\s*(\\d+)/)[1]));",
  });
  const env = { NODE_OPTIONS: `--require ${world.path('peak.cjs')}` };
  const project = world.repo('project');
  const peakMiB = async (name) =>
    Number((await world.ok(project, `add ../big --skill ${name}`, { env })).stderr) / 1024;
  const [small, big] = [await peakMiB('small'), await peakMiB('large')];
  assert.ok(small < 100 && big - small < 80, `${small} MiB, and ${big} MiB for a skill of 200 MiB`);
});

test('sources are fetched side by side', async (t) => {
  const waiting = new Set();
  let held = [];
  const { world, server, project } = await serve(t, skills('pdf'));
  world.repo('more', skills('docx'));
  // Neither repository is reached until both have been asked for.
  const gate = createServer((request, response) => {
    waiting.add(request.url.split('/')[1]);
    held.push(() => response.writeHead(302, { location: server.url + request.url }).end());
    if (waiting.size < 2) return;
    for (const release of held) release();
    held = [];
  });
  const host = await listen(world, gate);
  write(project, { [MANIFEST]: `skills:\n  - source: http://${host}/tools\n  - source: http://${host}/more\n` });
  await world.ok(project, 'update');
  assert.deepEqual(names(project), ['docx', 'pdf']);
  waiting.clear();
  await world.ok(project, `fetch --lock ${LOCK}`, coldCache(world));
});
