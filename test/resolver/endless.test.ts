// Remotes that never stop sending. The search is in `find.test.ts`, and a share's downloads in `download.test.ts`.
import assert from 'node:assert/strict';
import { createServer } from 'node:http';
import { createServer as createTcpServer } from 'node:net';
import { test } from 'node:test';
import { deflateSync } from 'node:zlib';
import { propfindStatus } from '../../machine/mount/health.ts';
import { withSource } from '../../resolver/source/open.ts';
import { withContext } from '../../support/context.ts';
import { listIfExists } from '../../support/files.ts';
import { LIMITS } from '../../support/limits.ts';
import { forever, listen } from '../helpers/git-servers.ts';
import { createWorld, eventually } from '../helpers/world.ts';

// The real sizes take seconds to reach. The labels stay as they are.
for (const limit of ['gitBytes', 'gitMessageBytes', 'builtinBytes']) LIMITS[limit].max = 4 << 20;

const packet = (text) => (text.length + 4).toString(16).padStart(4, '0') + text;
const bytes = (text) => Buffer.from(text, 'latin1');
const ID = '1a'.repeat(20);
const SERVICE = `${packet('# service=git-upload-pack\n')}0000`;
const HEAD = packet(`${ID} HEAD\0side-band-64k shallow symref=HEAD:refs/heads/main\n`);
const REF = packet(`${ID} refs/heads/main\n`);
/** A blob of 32,768 bytes, as a pack holds it. */
const BLOB = `\xb0\x80\x10${deflateSync(Buffer.alloc(32_768), { level: 0 }).toString('latin1')}`;
const PACK = packet('NAK\n') + packet('\x01PACK\0\0\0\x02\0\0\xff\xff');

/** A git server over http. It sends `start` and then `filler` for ever: as its refs, or else as its pack. */
function endlessHttp({ refs, start, filler }) {
  return createServer(async (request, response) => {
    const isGet = request.method === 'GET';
    const asked = Buffer.concat(await request.toArray());
    response.setHeader('content-type', `application/x-git-upload-pack-${isGet ? 'advertisement' : 'result'}`);
    if (isGet && !refs) return response.end(`${SERVICE}${HEAD}${REF}0000`);
    if (!isGet && !asked.includes('done')) return response.end('0000');
    response.write(bytes(isGet ? start : `0000${start}`));
    forever(response, bytes(filler));
  });
}

async function isRefused(t, scheme, server, transport, label) {
  const world = createWorld(t);
  const url = `${scheme}://${await listen(world, server)}/tools`;
  const env = { ...world.env, SKILLMOUNT_GIT: transport };
  const opened = withContext({ env }, (context) =>
    withSource(context, {}, { kind: 'git', source: url, url }, assert.fail),
  );
  await assert.rejects(opened, { code: 'limit', message: new RegExp(`127.0.0.1.* is past the limit of ${label}`) });
  assert.deepEqual(listIfExists(world.path('home/store/tmp')), []);
  await hangsUp(server);
}

function hangsUp(server) {
  return eventually(() => new Promise((resolve) => server.getConnections((_, count) => resolve(count === 0))));
}

for (const [what, answer, label] of [
  ['pack', { start: PACK, filler: packet(`\x01${BLOB}`) }, '1 GiB'],
  ['progress', { start: PACK, filler: packet(`\x02${'wait '.repeat(1000)}\r`) }, '256 MiB of refs and messages'],
  ['list of refs', { refs: true, start: SERVICE + HEAD, filler: REF.repeat(1000) }, '1 GiB'],
]) {
  test(`git is stopped at an endless ${what}`, (t) => isRefused(t, 'http', endlessHttp(answer), 'git', label));
  test(`the built-in transport stops at an endless ${what}`, (t) =>
    isRefused(t, 'http', endlessHttp(answer), 'builtin', '512 MiB'));
}

test('git is stopped at an endless list of refs that it reads line by line', (t) => {
  const daemon = createTcpServer((socket) => {
    socket.write(HEAD);
    forever(socket, REF.repeat(1000));
  });
  return isRefused(t, 'git', daemon, 'git', '256 MiB of refs and messages');
});

test("a mount's health check does not read an endless answer", async (t) => {
  const world = createWorld(t);
  const server = createServer((_, response) => forever(response.writeHead(207), Buffer.alloc(65_536)));
  const url = `http://${await listen(world, server)}`;
  assert.equal(await withContext({ env: world.env }, (context) => propfindStatus(context, { url }, '/')), 207);
  await hangsUp(server);
});
