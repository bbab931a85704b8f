import { openWorktree } from '../resolver/repository.ts';
import { type Options, withContext } from '../support/context.ts';
import { removeTree } from '../support/files.ts';
import { NOTHING_OWNED, release } from './apply.ts';
import { unhide } from './hide.ts';
import { deleteRecord, readRecord, recordFile, stateFolder, withWorktreeMutex } from './records.ts';

/** Takes out all that `place` put in: links, grant, ignore rule, git config and record. `removed` lists the links. */
export function unplace(options: Options = {}): Promise<{ worktree: string; removed: string[] }> {
  return withContext(options, async (context) => {
    const worktree = await openWorktree(context);
    return withWorktreeMutex(context, worktree, async () => {
      const owned = readRecord(context, worktree)?.record.owned ?? NOTHING_OWNED;
      const removed = await release(context, worktree, owned, NOTHING_OWNED);
      await unhide(context, worktree);
      removeTree(stateFolder(worktree));
      deleteRecord(recordFile(context, worktree));
      return { worktree: worktree.root, removed };
    });
  });
}
