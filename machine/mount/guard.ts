// What `mount` and `unmount` refuse to do.
import { basename, join } from 'node:path';
import { cacheOf, initCache } from '../../cache/layout.ts';
import { hasLitterName } from '../../cache/litter.ts';
import type { Context, Options } from '../../support/context.ts';
import { hasCode, SkillmountError } from '../../support/error.ts';
import { listIfExists, lstatIfExists, realPath } from '../../support/files.ts';
import { withMutex } from '../../support/mutex.ts';
import { isWindows } from '../../support/platform.ts';
import { shellQuote } from '../../support/text.ts';
import type { Method } from './methods.ts';
import { prepareMountPoint } from './mount-point.ts';
import { readSavedMount } from './saved.ts';
import { isOurs, repairMountPoint, shareMethodOf } from './state.ts';
import { findMount, type MountEntry, readTable } from './table.ts';
import { isRoot } from './tools.ts';

export type OwnMount = MountEntry & { method: Method };

const ELSEWHERE = 'set mount_point in the settings to an empty folder';

/** Runs `mount` or `unmount`, one at a time, and only as the home's own user. */
export function withMountPoint<T>(context: Context, options: Options, action: () => Promise<T>): Promise<T> {
  if (isWindows) {
    throw new SkillmountError('unsupported', 'Windows has no mount', 'links there lead straight to the cache');
  }
  refuseSudo(context, options);
  const cache = cacheOf(context.home);
  if (!lstatIfExists(cache.claims)) refuseBorrowedHome(context);
  initCache(cache);
  return withMutex(context, join(cache.mutexes, 'mount'), action);
}

export function refuseSudo({ env }: Context, { home }: Options): void {
  if (!isRoot() || !Number(env.SUDO_UID) || home || env.SKILLMOUNT_HOME) return;
  throw new SkillmountError(
    'usage',
    "under sudo this would act on root's cache, not yours",
    'run it without sudo: skillmount calls sudo itself where it needs root',
  );
}

/** Root may bind a user's cache, but must leave no file in that home which its owner could not read or remove. */
export function refuseBorrowedHome({ home }: Context): void {
  const owner = lstatIfExists(realPath(home))?.uid;
  if (!isRoot() || !owner) return;
  throw new SkillmountError('usage', `${home} belongs to user ${owner}`, 'run this command as that user');
}

/** What this home has mounted at the mount point. Refuses if something else is there. */
export async function findOwnMount(context: Context): Promise<OwnMount | undefined> {
  const entry = await findMount(context);
  const earlier =
    readSavedMount(context.home)?.mountPoint ?? (entry ? undefined : await findOwnBind(context)) ?? context.mountPoint;
  const moved = earlier === context.mountPoint ? undefined : await findMount({ ...context, mountPoint: earlier });
  if (moved && moved.target !== entry?.target) {
    throw new SkillmountError(
      'conflict',
      `skills are still mounted at the earlier mount point, ${earlier}`,
      `run: SKILLMOUNT_MOUNT_POINT=${shellQuote(earlier)} skillmount unmount`,
    );
  }
  if (!entry) return undefined;
  if (isOurs(context, entry)) return { ...entry, method: shareMethodOf(entry) ?? 'bind' };
  throw new SkillmountError(
    'conflict',
    `${context.mountPoint} holds a mount (${entry.type}, ${entry.source}) that skillmount did not make from ${context.home}`,
    `if it is another user's cache, place works over it as it is; otherwise ${ELSEWHERE}, or run: sudo umount ${shellQuote(entry.target)}`,
  );
}

/** Looks in the mount table for a bind of the cache. The home has no record of one, since root may have made it. */
async function findOwnBind(context: Context): Promise<string | undefined> {
  const cache = realPath(cacheOf(context.home).root);
  const binds = (await readTable(context)).filter(
    ({ root, target, options }) =>
      basename(root) === basename(cache) && target !== cache && options.join().startsWith('ro,nosuid,nodev'),
  );
  return binds.find((entry) => isOurs(context, entry))?.target;
}

/** Makes the mount point, and refuses one where a mount would hide anything but our own link. */
export async function claimMountPoint(context: Context): Promise<void> {
  const { mountPoint } = context;
  const { method, local } = await repairMountPoint(context);
  const harmless = local && method === 'none' ? ['sets'] : [];
  const hidden = listIfExists(mountPoint).find((name) => !harmless.includes(name) && !hasLitterName(name));
  if (hidden) {
    throw new SkillmountError('conflict', `a mount would hide ${join(mountPoint, hidden)}`, `move it, or ${ELSEWHERE}`);
  }
  try {
    prepareMountPoint(context);
  } catch (cause) {
    if (!hasCode(cause, 'EACCES')) throw cause;
    const hint = `run: sudo install -d -o ${process.getuid?.()} ${shellQuote(mountPoint)}`;
    throw new SkillmountError('unsupported', `you cannot write to the mount point ${mountPoint}`, hint, { cause });
  }
}
