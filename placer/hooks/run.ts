import { openWorktree, type Worktree } from '../../resolver/repository.ts';
import { type Context, type Options, withContext } from '../../support/context.ts';
import { recoverable } from '../../support/error.ts';
import { placeWorktree } from '../place.ts';

/** What the hooks run: `place`, except that a repository with nothing to place is no error. `added`: the worktree is new. */
export function runHook(options: Options & { added?: boolean } = {}): Promise<void> {
  return withContext(options, async (context) => {
    const worktree = await openWorktree(context);
    if (options.added) await equip(context, worktree);
    await placeWorktree(context, worktree, {});
  });
}

/** `hook install` has said what is in the way, and `doctor` says it again, so git's output is spared it. */
async function equip(context: Context, worktree: Worktree): Promise<void> {
  const { equipWorktree } = await import('./equip.ts');
  await equipWorktree({ ...context, warn() {} }, worktree).catch(recoverable);
}
