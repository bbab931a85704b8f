// How a running container or sandbox follows its worktree's placements. cache/views.ts says what a view is.
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { type SetEntry, setDigest } from '../cache/digest.ts';
import { addToView, createView, viewOf } from '../cache/views.ts';
import type { Worktree } from '../resolver/repository.ts';
import type { Context } from '../support/context.ts';
import { shownCache } from './placed-set.ts';
import { readOwnRecord, withWorktreeMutex } from './records/files.ts';
import { entriesOf } from './wanted.ts';

/** Gives the folder to show as the mount point's `sets`, with this set in it. The caller holds a claim on the set. */
export async function openView(context: Context, worktree: Worktree, skills: readonly SetEntry[]): Promise<string> {
  const { root } = createView(context.home, worktree.gitDir);
  await updateView(context, worktree, skills);
  // A placement that ran since the caller read its set found no view to add to.
  await withWorktreeMutex(context, worktree, async () => {
    const latest = entriesOf(readOwnRecord(context, worktree)?.skills ?? []);
    if (setDigest(latest) !== setDigest(skills)) await updateView(context, worktree, latest);
  });
  return join(root, 'sets');
}

/** Adds a set to the worktree's view, if it has one. A placement does this before it moves the links. */
export async function updateView(context: Context, { gitDir }: Worktree, skills: readonly SetEntry[]): Promise<void> {
  const view = viewOf(context.home, gitDir);
  if (skills.length > 0 && existsSync(view.root)) await addToView(context, view, await shownCache(context), skills);
}
