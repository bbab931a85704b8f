import { openRepository, openWorktree, type Worktree } from '../resolver/repository.ts';
import type { Context } from '../support/context.ts';
import { refuseHidden } from '../support/hidden.ts';
import { replaceFile } from '../support/write.ts';
import { removePlacement } from './apply.ts';
import { upgradeRepository } from './hiding/upgrade.ts';
import { inEach, type WorktreeFailure } from './place-all.ts';
import { openWorktreesOf, readRecord, unplacedMark, withWorktreeMutex } from './records/files.ts';

export interface Unplaced {
  worktree: string;
  /** The links. */
  removed: string[];
}

export async function unplace(context: Context): Promise<Unplaced> {
  refuseHidden(context.home);
  return unplaceWorktree(context, await openWorktree(context));
}

export async function unplaceAll(context: Context): Promise<{ worktrees: Unplaced[]; failures: WorktreeFailure[] }> {
  refuseHidden(context.home);
  const all = await openWorktreesOf(context, await openRepository(context));
  const { results, failures } = await inEach(all, (worktree) => unplaceWorktree(context, worktree));
  return { worktrees: results, failures };
}

async function unplaceWorktree(context: Context, worktree: Worktree): Promise<Unplaced> {
  await upgradeRepository(context, worktree);
  return withWorktreeMutex(context, worktree, async () => {
    const removed = await removePlacement(context, worktree, readRecord(context, worktree)?.record.owned);
    replaceFile(unplacedMark(worktree), 'No hook places this worktree until skillmount place is run in it.\n');
    return { worktree: worktree.root, removed };
  });
}
