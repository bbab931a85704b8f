import { openRepository } from '../resolver/repository.ts';
import { withContext } from '../support/context.ts';
import { type ErrorCode, recoverable } from '../support/error.ts';
import { mapParallel } from '../support/parallel.ts';
import { compare } from '../support/text.ts';
import { type Placement, type PlaceOptions, placeWorktree, showPlacement } from './place.ts';
import { listRecords } from './records.ts';

export interface Placements {
  placements: Placement[];
  /** One worktree's failure does not hold back the others. */
  failures: { worktree: string; code: ErrorCode; message: string; hint: string }[];
}

/** Places again every worktree of this repository that has been placed, each with the options that it remembers. */
export function placeAll(options: PlaceOptions = {}): Promise<Placements> {
  return withContext(options, async (context) => {
    const { commonDir } = await openRepository(context);
    const worktrees = listRecords(context)
      .map(({ worktree }) => worktree)
      .filter((worktree) => worktree.commonDir === commonDir);
    const failures: Placements['failures'] = [];
    const records = await mapParallel(
      worktrees.sort((a, b) => compare(a.root, b.root)),
      (worktree) =>
        placeWorktree(context, worktree, options).catch((cause) => {
          const { code, message, hint } = recoverable(cause);
          failures.push({ worktree: worktree.root, code, message, hint });
        }),
    );
    return { placements: records.flatMap((record) => (record ? showPlacement(record) : [])), failures };
  });
}
