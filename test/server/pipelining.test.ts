import assert from 'node:assert/strict';
import { once } from 'node:events';
import { readdirSync } from 'node:fs';
import { test } from 'node:test';
import { eventually, skillText } from '../helpers/world.ts';
import { noise, startShare } from './share.ts';

// The file is more than a socket's buffers hold, so its answer stalls until the client reads.
const skills = { big: { 'SKILL.md': skillText('big'), 'large.bin': noise(16_000_000) } };
const { server, dial, get, set } = await startShare(undefined, { skills });
const ask = (line, more = '') =>
  `${line} HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer ${server.token}\r\nDepth: 1\r\n${more}\r\n`;
const EVERY_KIND = [
  `GET /-/bulk?set=${set}`,
  `GET /sets/${set}/big/large.bin`,
  `GET /-/sets/${set}`,
  `PROPFIND /sets/${set}/big/`,
].map((line) => ask(line));

test('a client that leaves with requests in line costs no descriptor', async () => {
  const descriptors = () => readdirSync(`/proc/${server.child.pid}/fd`).length;
  const before = descriptors();
  for (const leave of ['destroy', 'resetAndDestroy']) {
    const socket = dial();
    socket.write(EVERY_KIND.join('').repeat(10));
    await once(socket, 'readable');
    // Work takes turns, so this is answered after all that has begun.
    await get(`/-/sets/${set}`);
    socket[leave]();
  }
  await eventually(() => descriptors() <= before);
});

test('requests in line are all answered, in their order', async () => {
  const socket = dial();
  socket.write([...EVERY_KIND, ask('GET /nothing'), ask('GET /-/health', 'Connection: close\r\n')].join(''));
  // A PROPFIND's XML has status lines of its own, each after a tag.
  const answers = Buffer.concat(await socket.toArray()).toString('latin1');
  assert.deepEqual(
    Array.from(answers.matchAll(/(?<!>)HTTP\/1\.1 (\d+) /g), ([, status]) => Number(status)),
    [200, 200, 200, 207, 404, 200],
  );
});
