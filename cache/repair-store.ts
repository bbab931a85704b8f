import { chmodSync } from 'node:fs';
import { join } from 'node:path';
import type { Context } from '../support/context.ts';
import type { Audit, PlacedSets } from './audit.ts';
import { inspectSkill } from './inspect.ts';
import { copiesOf, repairSetFolder, repairSkills, withRepairMutex } from './repair.ts';
import { setAside } from './set-aside.ts';
import { INDEX_MODE, initStore, pathOf, storeOf } from './store.ts';

/** Mends all that an audit found, calling `refetch` for what no copy can mend. Gives the skills that it had to give up. */
export async function repairStore(
  context: Context,
  audit: Audit,
  placed: PlacedSets,
  refetch: (digests: string[]) => Promise<void>,
): Promise<string[]> {
  initStore(storeOf(context.home));
  await withRepairMutex(context, () => tidyTopLevel(context, audit));
  for (const entries of audit.sets.values()) if (entries) await repairSetFolder(context, entries);
  const lacking = await repairSkills(context, [...audit.skills]);
  await refetch(lacking);
  const lost = await repairSkills(context, lacking);
  await withRepairMutex(context, () => giveUp(context, lost, placed));
  return lost;
}

/** Deals with strays, indexes, and the sets of which nothing says what they should hold. */
function tidyTopLevel(context: Context, { findings, sets }: Audit): void {
  const store = storeOf(context.home);
  for (const { path, kind } of findings) {
    const [area, , inner] = path.split('/');
    if (area === 'index' && kind === 'mode') chmodSync(join(store.root, path), INDEX_MODE);
    else if (area === 'index' ? kind !== 'missing' : !inner && kind === 'extra')
      setAside(context, join(store.root, path));
  }
  for (const [set, entries] of sets) if (!entries) setAside(context, pathOf(store, 'sets', set));
}

/** Takes every damaged copy out of the share. A set that a worktree links to keeps its other skills; any other goes whole. */
function giveUp(context: Context, lost: readonly string[], placed: PlacedSets): void {
  const store = storeOf(context.home);
  for (const [digest, copies] of copiesOf(store, lost)) {
    for (const { folder, set } of copies) {
      if (inspectSkill(store, digest, folder).length === 0) continue;
      setAside(context, set && !placed.has(set) ? pathOf(store, 'sets', set) : folder);
    }
  }
}
