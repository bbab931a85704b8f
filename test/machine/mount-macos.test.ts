// The macOS path, run on Linux: the command is told that it is on macOS, and finds stand-ins for the system's tools.
import assert from 'node:assert/strict';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { describe, test } from 'node:test';
import { asMacOs, createMachine, METHOD_NEEDS } from '../helpers/mounts.ts';
import { needs } from '../helpers/needs.ts';
import { read, skills, skillText } from '../helpers/world.ts';

/** Takes its arguments and credentials as mount.tproj/webdav_agent.c in Apple's webdavfs does. rclone does the rest. */
const MOUNT_WEBDAV = `#!${process.execPath}
const { execFileSync } = require('node:child_process');
const { readSync, writeFileSync } = require('node:fs');
const flag = (short, type) => [short, { short, type }];
const options = Object.fromEntries([...[...'sSi'].map((s) => flag(s, 'boolean')), ...[...'aov'].map((s) => flag(s, 'string'))]);
const { values, positionals: [url, node] } = require('node:util').parseArgs({ options, allowPositionals: true });
let position = 0;
const take = (length) => {
  const bytes = Buffer.alloc(length);
  if (readSync(Number(values.a), bytes, 0, length, position) !== length) process.exit(80);
  position += length;
  return bytes;
};
const [user, password] = Array.from({ length: 5 }, () => String(take(take(4).readUInt32BE())));
writeFileSync(__dirname + '/call.json', JSON.stringify({ values, url, user, password }));
if (process.env.EXIT) process.exit(Number(process.env.EXIT));
execFileSync('rclone', ['mount', ':webdav:', node, '--daemon', '--allow-non-empty', '--read-only', '--devname', url], {
  stdio: 'ignore',
  env: { ...process.env, RCLONE_WEBDAV_URL: url, RCLONE_WEBDAV_USER: user,
    RCLONE_WEBDAV_PASS: String(execFileSync('rclone', ['obscure', password])).trim() },
});
`;

const MOUNT = `#!/bin/sh
echo '/dev/disk3s1s1 on / (apfs, sealed, local, read-only, journaled)'
echo 'map auto_home on /System/Volumes/Data/home (autofs, automounted, nobrowse)'
sed -n 's/\\\\040/ /g; s/^\\([^ ]*\\) \\(.*\\) fuse.rclone .*/\\1 on \\2 (webdav, nodev, noexec, nosuid, read-only, nobrowse, mounted by me)/p' /proc/mounts
`;

describe('on macOS', { ...needs(...METHOD_NEEDS.rclone), concurrency: 2 }, () => {
  async function createMac(t) {
    const machine = await createMachine(t);
    const env = asMacOs(machine.world, { mount_webdav: MOUNT_WEBDAV, mount: MOUNT });
    return { ...machine, env, call: () => JSON.parse(read(machine.world.path('bin/call.json'))) };
  }

  test('mount_webdav gets the token from a descriptor, and scripts that noexec affects are named', async (t) => {
    const mac = await createMac(t);
    const { world, env } = mac;
    const { project } = await world.project({ ...skills('pdf', 'docx'), 'skills/pdf/x.sh': { executable: 'true\n' } });
    await world.ok(project, 'place', { env });

    const { stdout, stderr } = await mac.ok('mount', { env });
    assert.equal(stdout, `Mounted http://127.0.0.1:4918 at ${mac.mountPoint} (webdav, read-only)\n`);
    assert.match(stderr, /noexec, so the scripts of pdf run only through an interpreter/);
    assert.deepEqual(mac.call(), {
      values: { S: true, a: '3', o: 'rdonly,nobrowse' },
      url: 'http://127.0.0.1:4918/',
      user: 'skillmount',
      password: read(mac.home, 'token').trim(),
    });
    assert.equal(await mac.out('cat project/.claude/skills/pdf/SKILL.md'), skillText('pdf'));
    assert.equal((await mac.json('mount', { env })).changed, false);
    await world.ok(project, 'status', { env });

    await mac.signal(/ serve /);
    await world.fails(project, 'place', /the webdav mount at .* is dead/, { env });
    assert.equal((await mac.json('unmount', { env })).method, 'webdav');
    assert.deepEqual(mac.mounts(), []);
  });

  test('the exit code of mount_webdav, which prints nothing, is explained', async (t) => {
    const mac = await createMac(t);
    await mac.fails('mount', /mount_webdav failed: the token was not accepted/, { env: { ...mac.env, EXIT: '80' } });
    await mac.fails('mount --method bind', /choose from: webdav/, { env: mac.env, status: 2 });
    assert.ok(!existsSync(join(mac.home, 'mount.json')));
  });
});
