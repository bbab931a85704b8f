import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { createClient } from 'webdav';
import { needs } from '../helpers/needs.ts';
import { read, write } from '../helpers/world.ts';
import { PDF, parseMultistatus, startShare } from './share.ts';

const { ask, world, server, set } = await startShare();
const pdf = `/sets/${set}/pdf`;
const basic = `Basic ${Buffer.from(`skillmount:${server.token}`).toString('base64')}`;

test('the npm webdav client walks the set, reads the same bytes, and cannot write', async () => {
  const client = createClient(server.url, { username: 'skillmount', password: server.token });
  const files = {};
  const walk = async (folder) => {
    for (const { type, filename, size } of await client.getDirectoryContents(folder)) {
      if (type === 'directory') {
        await walk(filename);
        continue;
      }
      const content = Buffer.from(await client.getFileContents(filename));
      assert.equal(content.length, size);
      files[filename.slice(pdf.length + 1)] = content;
    }
  };
  await walk(`/sets/${set}`);
  assert.deepEqual(
    files,
    Object.fromEntries(Object.entries(PDF).map(([path, value]) => [path, Buffer.from(value.executable ?? value)])),
  );
  assert.equal(await client.exists(`${pdf}/nothing`), false);
  await assert.rejects(client.putFileContents(`${pdf}/SKILL.md`, 'x'), { status: 405 });
});

test('rclone finds the share identical to the cache, and reads a range', needs('rclone'), async () => {
  const env = { RCLONE_WEBDAV_URL: server.url, RCLONE_WEBDAV_BEARER_TOKEN: server.token };
  const rclone = (...args) => world.start('rclone', args, { env }).done;
  const { status, stderr } = await rclone('check', '--download', ':webdav:', world.store);
  assert.equal(status, 0, stderr);
  assert.match(stderr, new RegExp(` ${2 * Object.keys(PDF).length + 2} matching files`));
  const { stdout } = await rclone('cat', '--offset', '4', '--count', '9', `:webdav:${pdf}/SKILL.md`);
  assert.equal(stdout, 'name: pdf');
});

test('cadaver lists, marks the executable, downloads, and cannot delete', needs('cadaver'), async () => {
  write(world.user, { '.netrc': `machine 127.0.0.1 login skillmount password ${server.token}\n` });
  const cadaver = world.start('cadaver', [`${server.url}${pdf}/`]);
  cadaver.child.stdin.end('ls scripts\nget large.bin copy.bin\ndelete SKILL.md\nquit\n');
  const { stdout } = await cadaver.done;
  assert.match(stdout, /\*run\.sh +19 /);
  assert.match(stdout, /405 Method Not Allowed/);
  assert.ok(readFileSync(world.path('copy.bin')).equals(PDF['large.bin']));
  assert.equal(read(join(world.store, pdf, 'SKILL.md')), PDF['SKILL.md']);
});

/** As a system client does: without the token first, then with it. */
async function replay(agent, method, path, { headers, body } = {}) {
  const options = { token: null, body, headers: { 'user-agent': agent, ...headers } };
  assert.equal((await ask(method, path, options)).status, 401);
  return ask(method, path, { ...options, headers: { ...options.headers, authorization: basic } });
}

test("the requests of macOS's WebDAV client are answered", async () => {
  const mac = (...request) => replay('WebDAVFS/3.0.0 (03008000) Darwin/23.0.0 (arm64)', ...request);
  const propfind = (path, depth, props) => {
    const body = `<?xml version="1.0" encoding="utf-8"?>\n<D:propfind xmlns:D="DAV:">\n<D:prop xmlns:A="http://www.apple.com/webdav_fs/props/">\n${props.map((name) => `<${name}/>\n`).join('')}</D:prop>\n</D:propfind>\n`;
    return mac('PROPFIND', path, { body, headers: { depth, 'content-type': 'text/xml', accept: '*/*' } });
  };
  const stat = ['D:getlastmodified', 'D:getcontentlength', 'D:creationdate', 'D:resourcetype'];

  assert.equal((await mac('OPTIONS', '/')).headers.dav, '1');
  const [root] = parseMultistatus((await propfind('/', 0, stat)).text);
  assert.equal(root.found.resourcetype, 'collection');
  assert.match(root.found.creationdate, /^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ$/);
  const quota = ['quota-available-bytes', 'quota-used-bytes', 'quota', 'quotaused'];
  assert.deepEqual(
    parseMultistatus(
      (
        await propfind(
          '/',
          0,
          quota.map((name) => `D:${name}`),
        )
      ).text,
    )[0].missing,
    quota,
  );
  for (const probe of ['/._.', '/.metadata_never_index', '/sets/.DS_Store', `/sets/._${set}`, `${pdf}/._SKILL.md`]) {
    assert.equal((await propfind(probe, 0, stat)).status, 404);
  }
  const [, script] = parseMultistatus((await propfind(`${pdf}/scripts/`, 1, [...stat, 'A:appledoubleheader'])).text);
  assert.deepEqual(script.missing, ['{http://www.apple.com/webdav_fs/props/}appledoubleheader']);
  const headers = { 'if-modified-since': script.found.getlastmodified };
  assert.equal((await mac('GET', script.href, { headers })).status, 304);
  assert.equal((await mac('GET', `${pdf}/odd%20%231/cafe%CC%81.md`)).text, 'in café.md');
});

test("the requests of Windows's WebDAV client are answered on every ancestor, with no redirect", async () => {
  const windows = (method, path, headers) =>
    replay('Microsoft-WebDAV-MiniRedir/10.0.22621', method, path, {
      body: '',
      headers: { translate: 'f', ...headers },
    });
  for (const path of ['/', '/sets', `/sets/${set}`, pdf]) {
    assert.equal((await windows('OPTIONS', path)).headers['ms-author-via'], 'DAV');
    for (const depth of [0, 1]) {
      const { status, text } = await windows('PROPFIND', path, { depth });
      assert.deepEqual([status, parseMultistatus(text)[0].found.resourcetype], [207, 'collection']);
    }
    assert.equal((await windows('PROPFIND', `${path}/desktop.ini`, { depth: 0 })).status, 404);
  }
  assert.equal((await windows('GET', `${pdf}/SKILL.md`, { pragma: 'no-cache' })).text, PDF['SKILL.md']);
  assert.equal((await windows('LOCK', `${pdf}/SKILL.md`)).status, 405);
});
