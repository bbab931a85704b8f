// What `gc` does with the writable copies of worktrees that are gone.
import { join } from 'node:path';
import type { Context } from '../../support/context.ts';
import { recoverable } from '../../support/error.ts';
import { listIfExists, lstatIfExists, removeIfEmpty } from '../../support/files.ts';
import type { Roots } from '../records/roots.ts';
import { clearCopies, holdsNoWork, ORIGINS, retire, withCopiesMutex } from './copies.ts';
import { type CopiesFolder, listLeftCopies, listStrayCopies } from './folder.ts';

/**
 * Removes the unedited copies and gives their paths. `isPlacing` says that a placement may be running. Its checkout
 * would have no record among the roots yet, so then the copies in the home stay.
 */
export async function collectCopies(
  context: Context,
  { live, gone }: Roots,
  { dryRun, isPlacing }: { dryRun: boolean; isPlacing: boolean },
): Promise<string[]> {
  const removed: string[] = [];
  const collect = async (folders: CopiesFolder[]) => {
    for (const copies of folders) removed.push(...(await collectFolder(context, copies, dryRun)));
  };
  // A repository that is read-only or another user's must not keep the rest from being collected.
  const warn = (cause: unknown) => context.warn('skipped', `left some writable copies: ${recoverable(cause).message}`);
  for (const commonDir of new Set([...live, ...gone.values()].map(({ worktree }) => worktree.commonDir))) {
    const left = () => listLeftCopies({ commonDir, gitDir: commonDir }, false);
    const inTurn = async () => left().length > 0 && withCopiesMutex(context, commonDir, () => collect(left()));
    await inTurn().catch(warn);
  }
  const placed = live.map(({ worktree }) => worktree);
  if (!isPlacing) await collect(listStrayCopies(context.home, placed)).catch(warn);
  return removed;
}

/** An edited copy stays where it is, since a checkout that has only moved finds it there again. */
async function collectFolder(context: Context, copies: CopiesFolder, dryRun: boolean): Promise<string[]> {
  if (!lstatIfExists(copies.path)?.isDirectory()) return [];
  const removed: string[] = [];
  let isEdited = false;
  for (const name of listIfExists(copies.path).filter((entry) => entry !== ORIGINS)) {
    const path = join(copies.path, name);
    if (await holdsNoWork(copies, name)) {
      if (lstatIfExists(path)?.isDirectory()) removed.push(path);
      if (!dryRun) await retire(context, copies, name);
    } else {
      isEdited = true;
      context.warn('skipped', `${path} has changes, so it outlasts its worktree; take what you need, and delete it`);
    }
  }
  if (!dryRun && !isEdited) {
    await clearCopies(context, copies);
    removeIfEmpty(copies.saves);
  }
  return removed;
}
