import assert from 'node:assert/strict';
import { once } from 'node:events';
import { Agent, request } from 'node:http';
import { test } from 'node:test';
import { read } from '../helpers/world.ts';
import { noise, startShare } from '../server/share.ts';
import { LONG, seeded, sized, times } from './rig.ts';

const CONNECTIONS = 500;
const MINUTE = 60_000;
/** Each skill has one file of each size. The last is too large for the share to keep in memory. */
const SIZES = [2000, 4000, 8000, 16_000, 64_000, 300_000, 1_000_000, 2_200_000];

test('the share holds 500 connections over more than its memory takes, with no error', {
  skip: process.platform !== 'linux',
}, async (t) => {
  const draw = seeded(t);
  const filesOf = (name) => Object.fromEntries(SIZES.map((size) => [`f${size}`, noise(size, name)]));
  const skills = Object.fromEntries(times(sized(25, 100), (at) => [`s${at}`, filesOf(`s${at}`)]));
  const { server, set } = await startShare(t, { skills });
  const names = Object.keys(skills);
  const totals = { requests: 0, bytes: 0, sockets: new Set() };

  async function ask(agent, method, path, headers) {
    const all = { authorization: `Bearer ${server.token}`, ...headers };
    const sent = request(new URL(`/sets/${set}/${path}`, server.url), { agent, method, headers: all }).end();
    const [response] = await once(sent, 'response');
    totals.sockets.add(response.socket);
    const body = Buffer.concat(await response.toArray());
    totals.requests++;
    totals.bytes += body.length;
    return { status: response.statusCode, body };
  }

  async function askSomething(agent) {
    const [name, file, kind] = [names[draw(names.length)], `f${SIZES[draw(SIZES.length)]}`, draw(10)];
    if (kind === 0) {
      const { status, body } = await ask(agent, 'PROPFIND', `${name}/`, { depth: '1' });
      assert.ok(status === 207 && body.includes(`/${name}/${file}<`), `PROPFIND ${name}: ${status}`);
      return;
    }
    const from = kind === 1 ? 1 + draw(1000) : 0;
    const { status, body } = await ask(agent, 'GET', `${name}/${file}`, from ? { range: `bytes=${from}-` } : {});
    assert.ok(
      status === (from ? 206 : 200) && body.equals(skills[name][file].subarray(from)),
      `GET ${name}/${file}: ${status}`,
    );
  }

  const megabytes = (field) =>
    (Number(read(`/proc/${server.child.pid}/status`).split(`${field}:`)[1].trim().split(' ')[0]) * 1024) / 1e6;
  const samples = [];
  const sampler = setInterval(() => samples.push(megabytes('VmRSS')), 1000);
  t.after(() => clearInterval(sampler));
  const end = Date.now() + sized(0, 5 * MINUTE);
  await Promise.all(
    times(CONNECTIONS, async () => {
      const agent = new Agent({ keepAlive: true, maxSockets: 1 });
      for (let asked = 0; asked < 3 || Date.now() < end; asked++) await askSomething(agent);
      agent.destroy();
    }),
  );
  clearInterval(sampler);

  assert.equal(totals.sockets.size, CONNECTIONS, 'no connection was dropped');
  assert.doesNotMatch(server.stderr, /"level":"?(warn|error|[456]0)/);
  const bytesRead = () => Number(/rchar: (\d+)/.exec(read(`/proc/${server.child.pid}/io`))[1]);
  const again = () => ask(undefined, 'GET', 's0/f16000');
  for (const _ of ['read', 'kept']) await again();
  const before = bytesRead();
  for (let asked = 0; asked < 20; asked++) await again();
  assert.ok(bytesRead() - before < 16_000, 'a file in use is served from memory, although memory is full');
  if (!LONG) return;
  const fifth = Math.floor(samples.length / 5);
  const means = times(5, (at) =>
    Math.round(samples.slice(at * fifth, (at + 1) * fifth).reduce((a, b) => a + b) / fifth),
  );
  const peak = Math.round(megabytes('VmHWM'));
  t.diagnostic(
    `${totals.requests} requests, ${Math.round(totals.bytes / 1e9)} GB; MB resident by minute ${means}, peak ${peak}`,
  );
  assert.ok(peak < 200 && means[4] < 1.1 * means[1]);
});
