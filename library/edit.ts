import { upgradeRepository } from '../placer/hiding/upgrade.ts';
import { openWorktree, type Worktree } from '../resolver/repository.ts';
import type { Context } from '../support/context.ts';
import type { Implementation } from './operation.ts';

/** What every operation that edits the manifest and the lock does around its edit. */
export function editing<O extends object, R>(
  edit: (context: Context, options: O, worktree: Worktree) => Promise<R>,
): Implementation<O, R> {
  return async (context, options) => {
    const worktree = await openWorktree(context);
    if (!('dryRun' in options && options.dryRun)) await upgradeRepository(context, worktree);
    return edit(context, options, worktree);
  };
}
