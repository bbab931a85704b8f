import { openWorktree } from '../resolver/repository.ts';
import type { Context } from '../support/context.ts';
import { refuseHidden } from '../support/hidden.ts';
import { removePlacement } from './apply.ts';
import { upgradeRepository } from './hiding/upgrade.ts';
import { readRecord, withWorktreeMutex } from './records/files.ts';

export async function unplace(context: Context): Promise<{ worktree: string; removed: string[] }> {
  refuseHidden(context.home);
  const worktree = await openWorktree(context);
  await upgradeRepository(context, worktree);
  return withWorktreeMutex(context, worktree, async () => ({
    worktree: worktree.root,
    removed: await removePlacement(context, worktree, readRecord(context, worktree)?.record.owned),
  }));
}
