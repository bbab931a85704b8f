import { readRecord } from '../placer/records/files.ts';
import { type Diff, type DiffOptions, diffLocks } from '../resolver/diff/diff.ts';
import { type Base, findBase } from '../resolver/project/base.ts';
import { openWorktree, type Worktree } from '../resolver/repository.ts';
import type { Context } from '../support/context.ts';
import { SkillmountError } from '../support/error.ts';
import { git } from '../support/git.ts';

export async function diff(context: Context, options: DiffOptions): Promise<Diff> {
  const worktree = await openWorktree(context);
  const before = await (options.before === undefined ? baseOf(context, worktree) : commitOf(context, options.before));
  const after = options.after === undefined ? null : await commitOf(context, options.after);
  return diffLocks(context, worktree, { before, after }, options);
}

async function baseOf(context: Context, worktree: Worktree): Promise<Base> {
  const last = readRecord(context, worktree)?.record;
  const { base } = await findBase(context, worktree, { ...last?.baseMemory, remembered: last?.remembered.base });
  if (base) return base;
  throw new SkillmountError('not-found', 'there is no base branch to compare with', 'name a ref: skillmount diff HEAD');
}

/** Reads a ref as `git diff` does. `findBase` would take the upstream of a branch that is behind. */
async function commitOf(context: Context, ref: string): Promise<Base> {
  const args = ['rev-parse', '--verify', '--quiet', '--end-of-options', `${ref}^{commit}`];
  const commit = (await git(context, args, { accept: [1, 128] })).stdout.toString().trim();
  if (commit) return { ref, commit };
  const hint = 'fetch it first; to compare one skill, pass --skill <name>';
  throw new SkillmountError('not-found', `${ref} is not a branch, tag or commit here`, hint);
}
