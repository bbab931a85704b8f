// The clock here moves only with file calls, 0.1 ms for each, so these tests count calls and time nothing.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import { syncBuiltinESMExports } from 'node:module';
import { join } from 'node:path';
import { test } from 'node:test';
import { fetch, gc, verify } from '../../library/index.ts';
import { mapInSteps, paced } from '../../support/pause.ts';
import { createWorld, skills } from '../helpers/world.ts';
import { edit } from './damage.ts';

/** Gives a function that says how many file calls `work` made, at most, between two turns of the event loop. */
function countCalls(t) {
  let calls = 0;
  const start = process.uptime();
  t.mock.method(process, 'uptime', () => start + calls / 10_000);
  const names = ['openSync', 'readSync', 'writeSync', 'linkSync', 'unlinkSync', 'lstatSync', 'mkdirSync', 'chmodSync'];
  const originals = Object.fromEntries(names.map((name) => [name, fs[name]]));
  for (const name of names) fs[name] = (...args) => ++calls && originals[name](...args);
  syncBuiltinESMExports();
  t.after(() => Object.assign(fs, originals) && syncBuiltinESMExports());
  return async (work) => {
    // A slice that an earlier test began goes by that test's clock, and ends with the next turn.
    await new Promise((resume) => setImmediate(resume));
    let [most, last, immediate] = [0, calls, undefined];
    const turn = () => {
      [most, last, immediate] = [Math.max(most, calls - last), calls, setImmediate(turn)];
    };
    turn();
    try {
      await work();
      return Math.max(most, calls - last);
    } finally {
      clearImmediate(immediate);
    }
  };
}

test('the event loop turns while one large skill is fetched, verified, repaired and removed', async (t) => {
  const world = createWorld(t);
  const files = Array.from({ length: 600 }, (_, at) => [`skills/big/${at % 300}/${at}.md`, `${at}\n`]);
  const { project } = await world.project({ ...skills('big'), ...Object.fromEntries(files) });
  await world.ok(project, 'gc --older-than 0');
  const options = { cwd: project, env: world.env };
  const mostCalls = countCalls(t);
  const steps = {
    'cold fetch': () => fetch(options),
    'warm fetch': () => fetch(options),
    verify: async () => assert.ok((await verify(options)).ok),
    repair: async () => {
      edit(join(world.store, 'skills', fs.readdirSync(join(world.store, 'skills'))[0], 'SKILL.md'), 'edited');
      assert.ok((await verify({ ...options, repair: true })).damage[0].repaired);
    },
    gc: async () => assert.equal((await gc({ ...options, olderThan: '0' })).skills.length, 1),
  };
  for (const [name, step] of Object.entries(steps)) {
    const most = await mostCalls(step);
    assert.ok(most > 0 && most < 250, `${name} made ${most} file calls in one turn`);
  }
});

test('calls that run at once share one slice, and a short one is not kept behind long ones', async (t) => {
  const mostCalls = countCalls(t);
  const ended = [];
  const work = (length) => paced(mapInSteps(Array(length), () => fs.lstatSync('.'))).then(() => ended.push(length));
  const most = await mostCalls(() => Promise.all([...Array(20).fill(500), 10].map(work)));
  assert.ok(most < 150, `${most} file calls in one turn`);
  assert.equal(ended[0], 10);
});

test('timers run between a slice that began after I/O and the next one', async (t) => {
  await countCalls(t)(() => fs.promises.stat('.'));
  await fs.promises.stat('.');
  const order = [];
  setTimeout(() => order.push('timer'));
  Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 2);
  await paced(mapInSteps(Array(40), () => fs.lstatSync('.')));
  order.push('next slice');
  assert.deepEqual(order, ['timer', 'next slice']);
});

test('an abort stops endless steps, and lets them clean up', async () => {
  const controller = new AbortController();
  let isClosed = false;
  function* endless() {
    try {
      for (;;) yield controller.abort();
    } finally {
      isClosed = true;
    }
  }
  await assert.rejects(paced(endless(), controller.signal), { name: 'AbortError' });
  assert.ok(isClosed);
});
