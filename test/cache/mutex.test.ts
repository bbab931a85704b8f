import assert from 'node:assert/strict';
import { readdirSync, utimesSync } from 'node:fs';
import { test } from 'node:test';
import { withMutex } from '../../support/mutex.ts';
import { ownedName } from '../../support/owner.ts';
import { needs } from '../helpers/needs.ts';
import { createWorld, eventually, ROOT, read, write } from '../helpers/world.ts';

const contextWith = (more) => ({ timeout: 30_000, warn() {}, trace() {}, ...more });
const HOLD_ASLEEP = `await withMutex(context, at + '/mutex', () => { console.log('held'); process.kill(process.pid, 'SIGSTOP'); });`;

function startScript(world, body, launcher = []) {
  const script = `import fs from 'node:fs'; import { withMutex } from './support/mutex.ts'; const at = process.argv[1]; const context = { timeout: 30_000, warn() {}, trace() {} }; ${body}`;
  const args = ['--import', 'tsx', '--input-type=module', '-e', script, world.path('shared')];
  const [program, ...rest] = [...launcher, process.execPath, ...args];
  return world.start(program, rest, { cwd: ROOT });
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
    await Promise.all(Array.from({ length: 25 }, () => withMutex(context, at + '/mutex', addOne)));`;
  await Promise.all([1, 2, 3, 4].map(() => startScript(world, body).done));
  assert.deepEqual([read(shared, 'count'), readdirSync(shared)], ['100', ['count']]);
});

test('a stopped holder is waited for until the signal aborts, and a killed one is not', async (t) => {
  const world = createWorld(t);
  const shared = write(world.path('shared'), {});
  const holder = startScript(world, HOLD_ASLEEP);
  await eventually(() => holder.stdout);
  await assert.rejects(withMutex(contextWith({ signal: AbortSignal.timeout(100) }), `${shared}/mutex`, assert.fail), {
    name: 'AbortError',
  });
  await holder.stop('SIGKILL');
  // With this signal, any wait would throw.
  assert.equal(await withMutex(contextWith({ signal: AbortSignal.abort() }), `${shared}/mutex`, () => 'ran'), 'ran');
  assert.deepEqual(readdirSync(shared), []);
});

test("a later process with a dead holder's pid is not taken for it", {
  skip: process.platform !== 'linux',
}, async (t) => {
  const [space, pid, started] = ownedName().split('-');
  const shared = write(createWorld(t).path('shared'), { [`mutex.${space}-${pid}-${started - 1}-x`]: '' });
  assert.equal(await withMutex(contextWith({ signal: AbortSignal.abort() }), `${shared}/mutex`, () => 'ran'), 'ran');
});

test('a command behind a suspended gc names it once, and gives up with an error', async (t) => {
  const world = createWorld(t);
  const { project } = await world.project();
  const holder = startScript(world, HOLD_ASLEEP.replace("at + '/mutex'", `'${world.home}/store/mutexes/gc'`));
  await eventually(() => holder.stdout);
  const options = { env: { SKILLMOUNT_TIMEOUT: '1' } };
  const results = await Promise.all(
    ['place', 'verify', 'doctor', 'gc'].map((name) => world.run(project, name, options)),
  );
  const who = `process ${holder.child.pid} \\(node .*\\)`;
  for (const { status, stdout, stderr } of results) {
    assert.equal(status, 1);
    assert.equal(stderr.match(new RegExp(`^warning: waiting for ${who}$`, 'gm'))?.length, 1, stderr);
    assert.match(
      stdout + stderr,
      new RegExp(`gave up waiting for ${who}, which has shown no sign.*\\n.*resume or end`),
    );
  }
  await holder.stop('SIGKILL');
});

test('a holder that shows signs of life is waited for past the timeout, but not for ever', async (t) => {
  const mutex = `${write(createWorld(t).path('shared'), {})}/mutex`;
  const { patient } = await withMutex(contextWith(), mutex, async () => {
    const patient = withMutex(contextWith({ timeout: 1000 }), mutex, () => 'ran');
    // Sixty of these outlast the silence after which either waiter would give up.
    await assert.rejects(withMutex(contextWith({ timeout: 80 }), mutex, assert.fail), /still at work after 4.8 s/);
    return { patient };
  });
  assert.equal(await patient, 'ran');
});

test(
  'with no /proc, a sleeping holder keeps the mutex unless its pid has a new owner',
  needs('root', 'namespaces'),
  async (t) => {
    const world = createWorld(t);
    const shared = write(world.path('shared'), {});
    const noProc = [
      'unshare',
      '-m',
      'sh',
      '-c',
      `mount -t tmpfs none /proc && PATH=${world.path('bin')}:$PATH exec "$@"`,
      '-',
    ];
    const holder = startScript(world, HOLD_ASLEEP, noProc);
    await eventually(() => holder.stdout);
    const contend = async (silentSeconds) => {
      const then = Date.now() / 1000 - silentSeconds;
      utimesSync(`${shared}/${readdirSync(shared)[0]}`, then, then);
      const body = `console.log(await withMutex({ ...context, signal: AbortSignal.abort() }, at + '/mutex', () => 'took').catch((error) => error.name))`;
      return (await startScript(world, body, noProc).done).stdout.trim();
    };
    assert.equal(await contend(40), 'AbortError');
    write(world.path('bin'), { ps: { executable: '#!/bin/sh\necho " 1-00:00:05"' } });
    assert.equal(await contend(86_000), 'AbortError');
    assert.equal(await contend(87_000), 'took');
    await holder.stop('SIGKILL');
  },
);
