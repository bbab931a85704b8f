import assert from 'node:assert/strict';
import { readdirSync } from 'node:fs';
import { test } from 'node:test';
import { withMutex } from '../../support/mutex.ts';
import { ownedName } from '../../support/owner.ts';
import { createWorld, eventually, ROOT, read, write } from '../helpers/world.ts';

function startScript(world, body) {
  const script = `import fs from 'node:fs'; import { withMutex } from './support/mutex.ts'; const at = process.argv[1]; ${body}`;
  const args = ['--import', 'tsx', '--input-type=module', '-e', script, world.path('shared')];
  return world.start(process.execPath, args, { cwd: ROOT });
}

test('processes, and calls within each, take turns', async (t) => {
  const world = createWorld(t);
  const shared = write(world.path('shared'), { count: '0' });
  const body = `
    const addOne = async () => {
      const count = Number(fs.readFileSync(at + '/count'));
      await new Promise((resolve) => setTimeout(resolve, 1));
      fs.writeFileSync(at + '/count', String(count + 1));
    };
    await Promise.all(Array.from({ length: 25 }, () => withMutex({}, at + '/mutex', addOne)));`;
  await Promise.all([1, 2, 3, 4].map(() => startScript(world, body).done));
  assert.deepEqual([read(shared, 'count'), readdirSync(shared)], ['100', ['count']]);
});

test('a stopped holder is waited for until the signal aborts, and a killed one is not', async (t) => {
  const world = createWorld(t);
  const shared = write(world.path('shared'), {});
  const holder = startScript(
    world,
    `await withMutex({}, at + '/mutex', () => { console.log('held'); process.kill(process.pid, 'SIGSTOP'); });`,
  );
  await eventually(() => holder.stdout);
  await assert.rejects(withMutex({ signal: AbortSignal.timeout(100) }, `${shared}/mutex`, assert.fail), {
    name: 'AbortError',
  });
  await holder.stop('SIGKILL');
  // With this signal, any wait would throw.
  assert.equal(await withMutex({ signal: AbortSignal.abort() }, `${shared}/mutex`, () => 'ran'), 'ran');
  assert.deepEqual(readdirSync(shared), []);
});

test("a later process with a dead holder's pid is not taken for it", {
  skip: process.platform !== 'linux',
}, async (t) => {
  const [space, pid, started] = ownedName().split('-');
  const shared = write(createWorld(t).path('shared'), { [`mutex.${space}-${pid}-${started - 1}-x`]: '' });
  assert.equal(await withMutex({ signal: AbortSignal.abort() }, `${shared}/mutex`, () => 'ran'), 'ran');
});
