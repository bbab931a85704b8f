// A folder that is read-only in the sandbox is still lost if a symlink on the way to it can be replaced. Bubblewrap
// follows every link, so each one is made a mount point, which cannot be removed or renamed, before bubblewrap starts.
import { dirname, isAbsolute, join } from 'node:path';
import { readLink } from '../placer/records/files.ts';
import { ignoring } from '../support/error.ts';
import { isWithin, isWritable, realPath } from '../support/files.ts';
import type { Sandbox } from './arguments.ts';

/**
 * Binds each link onto itself. Only a descriptor opened with O_PATH and O_NOFOLLOW names a link to mount(2). Bubblewrap
 * would follow the link to add the flags of the second call, so they are set here.
 */
const BIND_LINKS = `
const O_PATH = 0o10000000, self = '/proc/self/fd/3';
for (const link of JSON.parse(process.argv[1])) {
  for (const args of [['--bind', self], ['-o', 'remount,bind,ro,nosuid,nodev']]) {
    const stdio = ['ignore', 'ignore', 'inherit', fs.openSync(link, O_PATH | fs.constants.O_NOFOLLOW)];
    if (child_process.spawnSync('mount', ['-n', '--no-canonicalize', ...args, self], { stdio }).status !== 0) process.exit(1);
  }
}`;

/** The links that the command could replace, on the way to what the sandbox guards. */
export function exposedLinks({ readOnly, hidden, writable }: Sandbox): string[] {
  const guarded = [...readOnly, ...hidden];
  const covered = guarded.flatMap((path) => ignoring(['EACCES', 'ELOOP'], () => realPath(path)) ?? []);
  const isCovered = (link: string) =>
    covered.some(
      (folder) => isWithin(folder, link) && !writable.some((open) => isWithin(folder, open) && isWithin(open, link)),
    );
  const links = new Set<string>();
  for (const path of guarded) follow('/', path, links);
  return [...links].filter((link) => isWritable(dirname(link)) && !isCovered(link));
}

/** The words to put before the command that starts bubblewrap. */
export function fixLinks(links: string[]): string[] {
  if (links.length === 0) return [];
  return [
    ...['unshare', '--map-root-user', '--mount', '--propagation', 'slave'],
    ...['/bin/sh', '-c', '"$1" -e "$2" "$3" && shift 3 && exec "$@"', 'sh'],
    ...[process.execPath, BIND_LINKS, JSON.stringify(links)],
  ];
}

/** Walks `path` as the kernel would, adds each link that it passes to `links`, and gives where it ends. */
function follow(from: string, path: string, links: Set<string>, depth = 0): string {
  let at = isAbsolute(path) ? '/' : from;
  for (const name of path.split('/')) {
    const next = join(at, name);
    // The kernel gives up on a loop of links at this depth too.
    const target = depth < 40 ? ignoring(['EACCES', 'ELOOP'], () => readLink(next)) : undefined;
    if (target !== undefined) links.add(next);
    at = target === undefined ? next : follow(at, target, links, depth + 1);
  }
  return at;
}
