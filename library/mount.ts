import type { Placed } from '../machine/mount/mount-point.ts';
import { readableRecords } from '../placer/records/files.ts';
import type { Context } from '../support/context.ts';
import type { Implementation } from './operation.ts';

/** Tells `mount` or `unmount` which worktrees lead through a mount point, so that it breaks no link in silence. */
export function withPlaced<O, R>(
  change: (context: Context, options: O, placed: Placed[]) => Promise<R>,
): Implementation<O, R> {
  return (context, options) => {
    const placed = readableRecords(context).flatMap(({ worktree: { root }, set, mountPoint }) =>
      set ? { root, set, mountPoint } : [],
    );
    return change(context, options, placed);
  };
}
