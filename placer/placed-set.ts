import { dirname, join } from 'node:path';
import { type CacheView, cacheOf } from '../cache/layout.ts';
import { readMountState } from '../machine/mount/state.ts';
import type { Worktree } from '../resolver/repository.ts';
import type { Context } from '../support/context.ts';
import { realPath } from '../support/files.ts';
import { pause } from '../support/pause.ts';
import { readOwnRecord, readRecord } from './records/files.ts';
import type { PlacedSkill } from './records/format.ts';
import { showSet } from './show.ts';
import { entriesOf } from './wanted.ts';

/** The skills that were last placed here, checked to be intact at the mount point. Nothing if it is not placed. */
export async function openPlacedSet(context: Context, worktree: Worktree): Promise<PlacedSkill[] | undefined> {
  await pause();
  const previous = readRecord(context, worktree);
  if (!previous) return undefined;
  await pause();
  const record = (!previous.guest && readOwnRecord(context, worktree)) || previous.record;
  await pause();
  // With the withdrawn skills the set is refused while they are blocked, so a part of it never passes for the whole.
  const skills = [...record.skills, ...(record.withdrawn ?? [])];
  const entries = entriesOf(skills);
  if (entries.length > 0) await showSet(context, { entries, suppliers: [] });
  return skills;
}

/**
 * The cache behind the mount point. Our own is used directly: it needs no server and has the true modes, and a
 * container engine cannot always reach into a FUSE mount.
 */
export async function shownCache(context: Context): Promise<CacheView> {
  const { local } = await readMountState(context);
  // Another home's mount point, with nothing mounted, holds only a link to its sets.
  return { root: local ? realPath(cacheOf(context.home).root) : dirname(realPath(join(context.mountPoint, 'sets'))) };
}
