import { openWorktree, type Worktree } from '../../resolver/repository.ts';
import type { Context, Options } from '../../support/context.ts';
import { recoverable } from '../../support/error.ts';
import { placeWorktree } from '../place.ts';

export async function runHook(context: Context, options: Options & { added?: boolean }): Promise<void> {
  const worktree = await openWorktree(context);
  if (options.added) await equip(context, worktree);
  await placeWorktree(context, worktree, {});
}

/** `hook install` has said what is in the way, and `doctor` says it again, so git's output is spared it. */
async function equip(context: Context, worktree: Worktree): Promise<void> {
  const { equipWorktree } = await import('./equip.ts');
  await equipWorktree({ ...context, warn() {} }, worktree).catch(recoverable);
}
