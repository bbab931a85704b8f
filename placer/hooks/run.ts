import { openWorktree } from '../../resolver/repository.ts';
import type { Context } from '../../support/context.ts';
import { recoverable } from '../../support/error.ts';
import { type PlaceOptions, refreshWorktree } from '../place.ts';
import { readIfSound, recordFile } from '../records/files.ts';

export interface HookOptions extends Pick<PlaceOptions, 'command' | 'followByDefault'> {
  /** Whether the worktree is new. */
  added?: boolean;
}

export async function runHook(context: Context, { added, command, followByDefault }: HookOptions): Promise<void> {
  const worktree = await openWorktree(context);
  // `hook install` has said what is in the way, and `doctor` says it again, so git's output is spared it.
  if (added) await (await import('./equip.ts')).equipWorktree({ ...context, warn() {} }, worktree).catch(recoverable);
  // Whoever placed the main checkout without following wants the same of a new worktree.
  const main = readIfSound(recordFile(context, { ...worktree, gitDir: worktree.commonDir }));
  await refreshWorktree(context, worktree, { command, followByDefault: followByDefault && main?.follow !== false });
}
