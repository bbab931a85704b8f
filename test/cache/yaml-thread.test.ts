// Only the built library starts a thread, so these tests use that.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { createWorld, read, skills, write } from '../helpers/world.ts';

const library = await import(new URL('../../dist/lib/library/index.js', import.meta.url).href);

test('a large lock is written and read in a thread, with the same bytes and errors as the command gives', async (t) => {
  const world = createWorld(t);
  const { project } = await world.project(skills(...Array.from({ length: 60 }, (_, at) => `s${at}`)));
  const options = { cwd: world.repo('other'), env: world.env };
  let threads = 0;
  const count = () => threads++;
  process.on('worker', count);
  t.after(() => process.off('worker', count));

  await library.add({ ...options, source: 'acme/skills', all: true });
  for (const file of ['.skillmount.yaml', '.skillmount.lock.yaml'])
    assert.equal(read(options.cwd, file), read(project, file));
  assert.equal((await library.list(options)).skills.length, 60);
  assert.equal(threads, 1);

  write(options.cwd, { '.skillmount.lock.yaml': read(project, '.skillmount.lock.yaml').replace('digest:', 'digets:') });
  const { code, message, hint } = await library.list({ ...options, blocking: true }).catch((error) => error);
  assert.deepEqual([code, threads], ['invalid-file', 1]);
  await assert.rejects(library.list(options), { name: 'SkillmountError', code, message, hint });
  assert.equal(threads, 2);
});
