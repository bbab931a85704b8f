import { openWorktree } from '../resolver/repository.ts';
import { type Options, withContext } from '../support/context.ts';
import { refuseHidden } from '../support/hidden.ts';
import { removePlacement } from './apply.ts';
import { upgradeRepository } from './hiding/upgrade.ts';
import { readRecord, withWorktreeMutex } from './records/files.ts';

/** Takes out all that `place` put in: links, grant, ignore rules and record. `removed` lists the links. */
export function unplace(options: Options = {}): Promise<{ worktree: string; removed: string[] }> {
  return withContext(options, async (context) => {
    refuseHidden(context.home);
    const worktree = await openWorktree(context);
    await upgradeRepository(context, worktree);
    return withWorktreeMutex(context, worktree, async () => ({
      worktree: worktree.root,
      removed: await removePlacement(context, worktree, readRecord(context, worktree)?.record.owned),
    }));
  });
}
