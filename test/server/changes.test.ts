import assert from 'node:assert/strict';
import { statSync, utimesSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { removeTree } from '../../support/files.ts';
import { cacheSet } from '../helpers/store.ts';
import { createWorld } from '../helpers/world.ts';
import { clientOf, sha256, startShare } from './share.ts';

test('a publish and a collection show at once, and each raises the date by a second or more', async (t) => {
  const world = createWorld(t);
  const { url, token } = await world.serve();
  const { get, propfind, describe, list } = clientOf(url, token);
  const dates = async () => {
    const entries = await describe('/', 1);
    const own = await describe('/sets/', 0);
    return [...entries, ...own].map(({ found }) => Date.parse(found.getlastmodified));
  };
  let before = await dates();
  const assertRisen = async () => {
    const now = await dates();
    assert.ok(
      now.every((date, at) => date >= before[at] + 1000),
      `${before} then ${now}`,
    );
    assert.deepEqual(await dates(), now);
    before = now;
  };

  for (let round = 0; round < 15; round++) {
    const content = `v${round}`;
    const index = `${sha256(content)} 644 ${content.length} SKILL.md\n`;
    const skill = sha256(index);
    const set = sha256(`${skill} a\n`);
    const paths = [`/sets/${set}/a/SKILL.md`, `/skills/${skill}/SKILL.md`, `/index/${skill}`];
    const assertShown = async (shown) => {
      for (const path of paths) {
        assert.equal((await get(path)).status, shown ? 200 : 404);
        assert.equal((await propfind(path, 0)).status, shown ? 207 : 404);
      }
      assert.deepEqual(await list('/sets/'), shown ? [set] : []);
      assert.deepEqual(await list('/skills/'), shown ? [skill] : []);
      assert.deepEqual(await list('/index/'), shown ? [set, skill].sort() : []);
    };
    await assertShown(false);
    await cacheSet(world.home, { a: { 'SKILL.md': content } });
    await assertShown(true);
    await assertRisen();
    // Now from memory.
    await assertShown(true);
    for (const path of [`sets/${set}`, `skills/${skill}`, `index/${set}`, `index/${skill}`])
      removeTree(join(world.store, path));
    await assertShown(false);
    await assertRisen();
  }
});

test('a 404 tells caches not to keep it', async (t) => {
  const { get } = await startShare(t);
  const { status, headers } = await get(`/sets/${'0'.repeat(64)}/`);
  assert.deepEqual([status, headers['cache-control']], [404, 'no-store']);
});

test('what is served is marked as used, and what is only listed is not', async (t) => {
  const skills = { a: { 'SKILL.md': 'a' }, b: { 'SKILL.md': 'b' }, c: { 'SKILL.md': 'c' } };
  const { get, list, world, set, digests } = await startShare(t, { skills });
  const all = { set, ...digests };
  const index = (digest) => join(world.store, 'index', digest);
  const used = () => Object.keys(all).filter((name) => statSync(index(all[name])).mtimeMs > 1000);
  for (const digest of Object.values(all)) utimesSync(index(digest), 1, 1);

  for (const area of ['sets', 'skills', 'index']) await list(`/${area}/`);
  assert.deepEqual(used(), []);
  await get(`/sets/${set}/a/SKILL.md`);
  await get(`/skills/${digests.b}/SKILL.md`);
  await get(`/-/bulk?skills=${digests.c}`);
  assert.deepEqual(used(), ['set', 'b', 'c']);
});
