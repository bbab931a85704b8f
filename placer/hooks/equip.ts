import type { Worktree } from '../../resolver/repository.ts';
import type { Context } from '../../support/context.ts';
import { addBlock, isInWorktree } from './block.ts';
import { hasConfigHooks } from './config.ts';
import { planEdits } from './files.ts';

/** husky and lefthook read files in each worktree, so every worktree needs its own. Nothing outside it is written. */
export async function equipWorktree(context: Context, worktree: Worktree): Promise<void> {
  if (await hasConfigHooks(context)) return;
  for (const edit of await planEdits(context, worktree))
    if (isInWorktree(worktree, edit.file)) await addBlock(context, worktree, edit);
}
