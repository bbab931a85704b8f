import { existsSync, readlinkSync, statSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { cacheOf } from '../../cache/layout.ts';
import type { Context } from '../../support/context.ts';
import { ignoring, MISSING } from '../../support/error.ts';
import { isWithin, lstatIfExists, realPath } from '../../support/files.ts';
import { readSavedMount, type SavedMount, type ShareMethod } from './saved.ts';
import { findMount, type MountEntry } from './table.ts';

/** What the mount point shows. */
export interface MountState {
  /** `none`: nothing is mounted, and links fall through to the local cache. */
  method: 'none' | 'bind' | ShareMethod;
  mountPoint: string;
  /** The share behind a WebDAV mount. */
  url?: string;
  /** Whether it is this home's cache, so that what is published here will appear there. */
  local: boolean;
  /** Why the mount is dead, and how to repair it. Nothing below the mount point may be read while this is set. */
  problem?: { message: string; hint: string };
}

/** The mount table appends this to the root of a bind whose folder was deleted. */
const DELETED = '//deleted';

export async function readMountState(context: Context): Promise<MountState> {
  const { home, mountPoint } = context;
  // On macOS, reading the mount table starts a program. There only we mount here, so no saved mount means no mount.
  const entry = process.platform === 'darwin' && !readSavedMount(home) ? undefined : await findMount(context);
  const method = entry && shareMethodOf(entry);
  if (method) {
    const saved = savedFor(context, entry);
    const problem = await (await import('./health.ts')).diagnose(context, method, saved);
    return { method, mountPoint, url: entry.source, local: saved?.local ?? false, ...(problem && { problem }) };
  }
  if (entry?.root.endsWith(DELETED)) {
    const local = isOurs(context, entry);
    const message = `${mountPoint} is a bind of a cache that has since been deleted`;
    const hint = local ? 'run: skillmount mount' : 'have its owner mount it again, or start the container again';
    return { method: 'bind', mountPoint, local, problem: { message, hint } };
  }
  const folder = inspectFolder(context);
  if (entry || folder.method !== 'bind' || folder.local) return folder;
  if (!(await (await import('./copied.ts')).showsCopy(context))) return folder;
  const message = `${join(mountPoint, 'sets')} is a copy of the cache in place of a link to it, as a restored backup leaves`;
  return { method: 'none', mountPoint, local: true, problem: { message, hint: 'run: skillmount place' } };
}

/** As {@link readMountState}, but first repairs a mount point that shows a copy of this home's sets. */
export async function repairMountPoint(context: Context): Promise<MountState> {
  const { problem, ...state } = await readMountState(context);
  if (!problem) return state;
  if (state.method !== 'none' || !state.local) return { ...state, problem };
  await (await import('./copied.ts')).replaceCopy(context);
  return state;
}

/** Whether this home made the mount. Any other is never unmounted or covered. */
export function isOurs(context: Context, entry: MountEntry): boolean {
  const { root } = cacheOf(context.home);
  // A mount within the home is ours even if the file that says so has been removed.
  if (shareMethodOf(entry)) return savedFor(context, entry) !== undefined || isWithin(context.home, context.mountPoint);
  if (entry.root.endsWith(DELETED)) return realPath(root).endsWith(entry.root.slice(0, -DELETED.length));
  return isSameFolder(entry.target, root);
}

export function shareMethodOf({ type, source }: MountEntry): ShareMethod | undefined {
  if (type === 'webdav') return 'webdav';
  if (type === 'fuse.rclone') return 'rclone';
  return type === 'fuse' && /^https?:/.test(source) ? 'davfs2' : undefined;
}

function savedFor({ home, mountPoint }: Context, entry: MountEntry): SavedMount | undefined {
  const saved = readSavedMount(home);
  if (saved?.url !== entry.source) return undefined;
  return saved.mountPoint === mountPoint || realPath(saved.mountPoint) === entry.target ? saved : undefined;
}

/** In a bind, `sets` is a folder. With nothing mounted it is a link to the cache of the first home that placed here. */
function inspectFolder({ home, mountPoint }: Context): MountState {
  const sets = join(mountPoint, 'sets');
  const own = join(cacheOf(home).root, 'sets');
  const stats = lstatIfExists(sets);
  if (stats?.isDirectory()) return { method: 'bind', mountPoint, local: isSameFolder(sets, own) };
  if (!stats?.isSymbolicLink()) return { method: 'none', mountPoint, local: true };
  const target = resolve(realPath(mountPoint), readlinkSync(sets));
  const local = target === realPath(own) || isSameFolder(sets, own);
  if (local || existsSync(sets)) return { method: 'none', mountPoint, local };
  const message = `nothing is mounted at ${mountPoint}, and it leads to ${target}, which you cannot read`;
  const hint = `have that cache's owner run skillmount mount; if the cache is gone, remove the link ${sets}`;
  return { method: 'none', mountPoint, local, problem: { message, hint } };
}

function isSameFolder(...paths: [string, string]): boolean {
  const [a, b] = paths.map((path) =>
    ignoring([...MISSING, 'EACCES', 'ENOTCONN'], () => statSync(path, { bigint: true })),
  );
  return a !== undefined && a.dev === b?.dev && a.ino === b.ino;
}
