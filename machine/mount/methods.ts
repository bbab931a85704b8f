// The four ways to mount, each with the options that make it work.

import { closeSync, existsSync, openSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { cacheOf } from '../../cache/layout.ts';
import type { Context } from '../../support/context.ts';
import { HOME_NAMES, inHome } from '../../support/paths.ts';
import { waitUntil } from '../../support/wait.ts';
import { replaceFile, withTemporary } from '../../support/write.ts';
import type { Share } from './health.ts';
import { launch } from './launch.ts';
import type { ShareMethod } from './saved.ts';
import { findMount } from './table.ts';
import { callSystem, clientEnvironment, findTool, isRoot, requireTool } from './tools.ts';

export type Method = 'bind' | ShareMethod;

/** The programs that each WebDAV method needs, and how it mounts. `target` is the mount point's real path. */
export const CLIENTS = {
  webdav: { tools: () => ['mount_webdav'], attach: attachWebdav },
  davfs2: { tools: () => ['mount.davfs'], attach: attachDavfs2 },
  rclone: { tools: (context: Context) => ['rclone', fusermount(context)], attach: attachRclone },
};

export function attachBind(context: Context, target: string): Promise<void> {
  const { root } = cacheOf(context.home);
  return callSystem(context, ['mount', '--bind', '-o', 'ro,nosuid,nodev', root, target], { elevate: true });
}

/** Unmounts at once, even if a shell is inside or the mount is dead: there are no writes to lose. */
export function detach(context: Context, method: Method, target: string): Promise<void> {
  if (method === 'webdav') return callSystem(context, ['umount', '-f', target]);
  if (method === 'rclone' && !isRoot()) return callSystem(context, [fusermount(context), '-uz', target]);
  // -i skips davfs2's own helper, which only waits for uploads, three seconds at least.
  return callSystem(context, ['umount', '-i', '-c', '-l', target], { elevate: true });
}

async function attachDavfs2(context: Context, target: string, { url, token, caFile }: Share): Promise<void> {
  const { home, signal } = context;
  const hint = 'mount without root: skillmount mount --method rclone';
  // davfs2 will not start beside its last pid file. It removes that soon after an unmount, but not if it is killed.
  const pidFile = `/var/run/mount.davfs/${target.slice(1).replaceAll('/', '-')}.pid`;
  if (!(await waitUntil({ timeout: 500, signal }, () => !existsSync(pidFile)))) {
    await callSystem(context, ['rm', '-f', pidFile], { elevate: true });
  }
  const quoted = (text: string) => `"${text.replace(/["\\]/g, '\\$&')}"`;
  const settings = [
    'use_locks 0',
    'ask_auth 0',
    // With the default of 16, every listing fails with EINVAL on Linux 6.16 and later.
    'buf_size 64',
    token && `add_header Authorization ${quoted(`Bearer ${token}`)}`,
    caFile && `trust_ca_cert ${quoted(caFile)}`,
  ];
  replaceFile(inHome(home, 'davfs2Settings'), `${settings.filter(Boolean).join('\n')}\n`, { mode: 0o600 });
  const owner = `uid=${process.getuid?.()},gid=${process.getgid?.()}`;
  // A relative name, since a comma in the home's path would split the option.
  const options = `ro,${owner},file_mode=444,dir_mode=555,conf=${HOME_NAMES.davfs2Settings}`;
  const command: [string, ...string[]] = ['mount', '-t', 'davfs', '-o', options, `${url}/`, target];
  await callSystem(context, command, { elevate: true, cwd: home, hint });
}

async function attachRclone(context: Context, target: string, { url, token, caFile }: Share): Promise<void> {
  const { home, env } = context;
  await launch(context, {
    name: 'rclone',
    command: [
      ...[requireTool('rclone', env), 'mount', ':webdav:', target, '--devname', url, '--config', '/dev/null'],
      ...['--read-only', '--allow-non-empty', ...(isRoot() ? ['--allow-other'] : [])],
      // A new set would otherwise stay unseen for five minutes.
      ...['--dir-cache-time', '1s'],
      ...['--vfs-cache-mode', 'full', '--cache-dir', inHome(home, 'rcloneCache')],
      // rclone has one mode for all files, and scripts must run.
      ...['--file-perms', '0555', '--dir-perms', '0555', '--umask', '0'],
    ],
    env: {
      SSL_CERT_FILE: caFile,
      ...clientEnvironment(env),
      RCLONE_WEBDAV_URL: url,
      RCLONE_WEBDAV_BEARER_TOKEN: token,
      // As a flag, releases that lack this setting would refuse it.
      RCLONE_WEBDAV_PACER_MIN_SLEEP: '0',
    },
    hint: 'check that you can open /dev/fuse, and that rclone is 1.60 or later',
    isReady: () => isMounted(context),
  });
}

/** Follows mount.tproj/webdav_agent.c in Apple's webdavfs. */
async function attachWebdav(context: Context, target: string, { url, token = '' }: Share): Promise<void> {
  // -a reads a seekable file: user, password, the proxy's two and certificates, each after its 32-bit length.
  const credentials = ['skillmount', token, '', '', ''].flatMap((field) => {
    const length = Buffer.alloc(4);
    length.writeUInt32BE(Buffer.byteLength(field));
    return [length, Buffer.from(field)];
  });
  // The file is unlinked before the token is written to it, so nobody else can open it.
  const descriptor = withTemporary(join(context.home, 'credentials'), (file) => openSync(file, 'wx+', 0o600));
  try {
    writeFileSync(descriptor, Buffer.concat(credentials));
    await launch(context, {
      name: 'mount_webdav',
      // -S shows no dialog, and unmounts when the share goes, so that links fall through to the cache.
      command: [requireTool('mount_webdav', context.env), '-S', '-a3', '-o', 'rdonly,nobrowse', `${url}/`, target],
      env: clientEnvironment(context.env),
      descriptor,
      exitCodes: {
        16: 'that share is mounted somewhere else already',
        19: 'it cannot use the share or the mount point',
        80: 'the token was not accepted',
        89: 'the token was not accepted',
      },
      hint: `to see why, run: log show --last 1m --predicate 'process == "webdavfs_agent"'`,
      isReady: () => isMounted(context),
    });
  } finally {
    closeSync(descriptor);
  }
}

async function isMounted(context: Context): Promise<boolean> {
  return (await findMount(context)) !== undefined;
}

function fusermount({ env }: Context): string {
  return findTool('fusermount', env) ? 'fusermount' : 'fusermount3';
}
