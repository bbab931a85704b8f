// A backup that follows links, as `cp -rL` does, turns the mount point's `sets` link into a folder. Links then lead to
// a copy that no new set reaches and no check reads.
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { AREAS, cacheOf, has, listDigests } from '../../cache/layout.ts';
import { withRepairMutex } from '../../cache/repair.ts';
import { moveAside } from '../../cache/set-aside.ts';
import type { Context } from '../../support/context.ts';
import { isWithin, isWritable, lstatIfExists, realPath } from '../../support/files.ts';
import { prepareMountPoint } from './mount-point.ts';
import { readTable } from './table.ts';

/** Whether the real `sets` folder at the mount point is such a copy, and not a cache that somebody provides there. */
export async function showsCopy(context: Context): Promise<boolean> {
  const { home, mountPoint } = context;
  const cache = cacheOf(home);
  if (!existsSync(cache.root) || !isWritable(mountPoint)) return false;
  const real = realPath(mountPoint);
  if ((await readTable(context)).some(({ target }) => isWithin(real, target))) return false;
  if (isWithin(home, mountPoint)) return true;
  const sets = listDigests({ root: mountPoint }, 'sets');
  return !existsSync(join(mountPoint, 'index')) && sets.length > 0 && sets.every((set) => has(cache, 'sets', set));
}

/** Puts the link back. The copy is kept, since it may hold somebody's edit. */
export function replaceCopy(context: Context): Promise<void> {
  const { home, mountPoint } = context;
  const cache = cacheOf(home);
  return withRepairMutex(context, () => {
    if (!lstatIfExists(join(mountPoint, 'sets'))?.isDirectory()) return;
    // A backup of the home that was made while the cache was mounted holds `index` and `skills` too.
    for (const area of isWithin(home, mountPoint) ? AREAS : ['sets']) {
      moveAside(cache, join(mountPoint, area), join('mnt', area));
    }
    prepareMountPoint(context);
    context.warn(
      'damaged',
      `${mountPoint} held a copy of the cache in place of a link; the copy is now in ${cache.setAside}`,
    );
  });
}
