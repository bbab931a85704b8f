import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { statSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { gunzipSync } from 'node:zlib';
import { cacheSet } from '../helpers/store.ts';
import { read, write } from '../helpers/world.ts';
import { noise, overwrite, PDF, sha256, startShare } from './share.ts';

const numbered = Array.from({ length: 10 }, (_, at) => [`s${at}`, { 'SKILL.md': `skill ${at}` }]);
const skills = { ...Object.fromEntries(numbered), twin: { 'SKILL.md': 'skill 0' }, zip: PDF };
const { get, world, set, digests } = await startShare(undefined, { skills });
const GZIP = { headers: { accept: 'application/gzip' } };
const ABSENT = '0'.repeat(64);

async function skillsIn(query) {
  const { status, headers, body } = await get(`/-/bulk?${query}`);
  assert.deepEqual([status, headers['content-type']], [200, 'application/x-tar']);
  const names = spawnSync('tar', ['-tf', '-'], { input: body, encoding: 'utf8' }).stdout;
  return Array.from(names.matchAll(/^index\/(\w+)$/gm), ([, digest]) =>
    Object.keys(digests).find((name) => digests[name] === digest),
  );
}

test('a set comes as one tar, with each digest once and the executable bits', async () => {
  assert.deepEqual(await skillsIn(`set=${set}`), [...numbered.map(([name]) => name), 'zip']);
  const cwd = write(world.path('unpacked'), {});
  assert.equal(spawnSync('tar', ['-xf', '-'], { cwd, input: (await get(`/-/bulk?set=${set}`)).body }).status, 0);
  assert.equal(sha256(read(cwd, 'index', digests.zip)), digests.zip);
  assert.equal(read(cwd, 'skills', digests.zip, 'odd #1/技能.md'), 'in 技能.md');
  assert.ok(statSync(join(cwd, 'skills', digests.zip, 'scripts/run.sh')).mode & 0o100);
});

test('want picks lines of the index, lowest bit first', async () => {
  const want = (...bytes) => `set=${set}&want=${Buffer.from(bytes).toString('base64url')}`;
  assert.deepEqual(await skillsIn(want(0b1000_0010, 0b10)), ['s1', 's7', 's9']);
  assert.deepEqual(await skillsIn(want(0b1, 0b100, 0xff)), ['s0']);
  assert.deepEqual(await skillsIn(want()), []);
});

test('skills are named by digest, and those that the cache lacks are left out', async () => {
  assert.deepEqual(await skillsIn(`skills=${[digests.s3, ABSENT, set, digests.s1, digests.s3]}`), ['s3', 's1']);
  assert.deepEqual(await skillsIn(`skills=${Array(200).fill(digests.s2)}`), ['s2']);
});

test('a missing set is a 404, and a wrong call a 400', async () => {
  for (const digest of [ABSENT, digests.s0]) assert.equal((await get(`/-/bulk?set=${digest}`)).status, 404);
  for (const query of [
    '',
    'set=..',
    `set=${set}&set=${set}`,
    `set=${set}&want=*`,
    'skills=../x',
    `skills=${Array(201).fill(ABSENT)}`,
  ]) {
    assert.equal((await get(`/-/bulk?${query}`)).status, 400, query);
  }
});

test('the stream breaks off at a damaged file', async (t) => {
  const { get, world, set, digests } = await startShare(t);
  overwrite(join(world.store, 'skills', digests.pdf, 'scripts/run.sh'), '#!/bin/sh\necho bad\n');
  await assert.rejects(get(`/-/bulk?set=${set}`), { code: 'ECONNRESET' });
  await assert.rejects(get(`/-/bulk?set=${set}`, GZIP), { code: 'ECONNRESET' });
  assert.equal((await get('/-/health')).status, 200);
});

test('a client that accepts gzip gets the same tar compressed, even with a skill that is too large to keep', async (t) => {
  const skills = { text: { 'SKILL.md': 'prose '.repeat(200_000) }, huge: { 'SKILL.md': noise(13 << 20) }, pdf: PDF };
  const { get, set } = await startShare(t, { skills });
  const plain = (await get(`/-/bulk?set=${set}`)).body;
  for (const round of ['first', 'from memory']) {
    const { headers, body } = await get(`/-/bulk?set=${set}`, GZIP);
    assert.equal(headers['content-type'], 'application/gzip');
    assert.ok(gunzipSync(body).equals(plain), round);
    assert.ok(body.length < plain.length - 1_000_000, round);
  }
});

test('a skill is compressed once, and that copy is sent neither outside a token nor after a block', async (t) => {
  const { get, world, digests } = await startShare(t, { skills: { secret: { 'SKILL.md': 'the secret' } } });
  const holdsSecret = async (token) =>
    gunzipSync((await get(`/-/bulk?skills=${digests.secret}`, { ...GZIP, token })).body).includes('the secret');
  assert.ok(await holdsSecret());
  overwrite(join(world.store, 'skills', digests.secret, 'SKILL.md'), 'not reread');
  assert.ok(await holdsSecret());

  const other = await cacheSet(world.home, { open: { 'SKILL.md': 'open' } });
  assert.ok(!(await holdsSecret((await world.ok(world.dir, `token --set ${other.set}`)).stdout.trim())));
  write(world.user, { '.config/skillmount/config.yaml': `blocked: [sha256:${digests.secret}]` });
  assert.ok(!(await holdsSecret()));
});
