// Windows is simulated: the platform's name, its lack of process groups, and a script in place of taskkill.
import { createServer } from 'node:net';
import { test } from 'node:test';
import { listen } from '../helpers/git-servers.ts';
import { createWorld, eventually, write } from '../helpers/world.ts';

const AS_WINDOWS = `
Object.defineProperty(process, 'platform', { value: 'win32' });
const kill = process.kill;
process.kill = (pid, signal) => {
  if (pid < 0) throw Object.assign(new Error('kill ESRCH'), { code: 'ESRCH' });
  return kill(pid, signal);
};`;
const TASKKILL = `#!/bin/sh
[ "$1 $2 $3" = '/f /t /pid' ] || exit 1
tree() { echo "$1"; for child in $(pgrep -P "$1"); do tree "$child"; done; }
kill -9 $(tree "$4")
`;

async function stall(t, files) {
  const world = createWorld(t);
  const windows = write(world.path('Windows'), { 'as.cjs': AS_WINDOWS, ...files });
  const env = { NODE_OPTIONS: `--require ${windows}/as.cjs`, SystemRoot: windows, SKILLMOUNT_TIMEOUT: '1' };
  const server = createServer((socket) => socket.resume());
  const args = `add http://${await listen(world, server)}/tools`;
  await world.fails(world.repo('project'), args, /timed out: it sent nothing for 1 s/, { env });
  return () => new Promise((resolve) => server.getConnections((_, count) => resolve(count)));
}

test('on Windows a stalled git times out, and the helper that it started ends too', { timeout: 30_000 }, async (t) => {
  const connections = await stall(t, { 'System32/taskkill.exe': { executable: TASKKILL } });
  await eventually(async () => (await connections()) === 0);
});

test('on Windows without taskkill a stalled git still times out', { timeout: 30_000 }, async (t) => {
  await stall(t, {});
});
