import { chmodSync } from 'node:fs';
import { dirname, join } from 'node:path';
import type { Context } from '../support/context.ts';
import { paced, type Steps } from '../support/pause.ts';
import type { Digest } from './digest.ts';
import { cacheOf, INDEX_MODE, initCache, pathOf } from './layout.ts';
import { copiesOf, repairSetFolder, repairSkills, withRepairMutex } from './repair.ts';
import { setAside } from './set-aside.ts';
import { verifySkill } from './verify.ts';
import type { CacheReport, PlacedSets } from './verify-all.ts';

/** Repairs what it can from the cache's own copies. Gives the skills that must be fetched again. */
export async function repairCache(context: Context, report: CacheReport): Promise<Digest[]> {
  initCache(cacheOf(context.home));
  await withRepairMutex(context, () => paced(tidyTopLevel(context, report)));
  for (const entries of report.sets.values()) if (entries) await repairSetFolder(context, entries);
  return repairSkills(context, [...report.skills]);
}

/** Repairs the copies of skills that have been fetched again. Gives those that could not be, which it sets aside. */
export async function finishRepair(
  context: Context,
  lacking: readonly Digest[],
  placed: PlacedSets,
): Promise<Digest[]> {
  const lost = await repairSkills(context, lacking);
  await withRepairMutex(context, () => paced(giveUp(context, lost, placed)));
  return lost;
}

/** Repairs the modes of indexes. Sets aside stray files, damaged indexes, and sets whose skills are unknown. */
function* tidyTopLevel(context: Context, { findings, sets }: CacheReport): Steps {
  const cache = cacheOf(context.home);
  for (const { path, kind } of findings) {
    const [area, , inner] = path.split('/');
    if (area === 'index' && kind === 'mode') chmodSync(join(cache.root, path), INDEX_MODE);
    else if (area === 'index' ? kind !== 'missing' : !inner && kind === 'extra')
      setAside(context, join(cache.root, path));
    yield;
  }
  for (const [set, entries] of sets) if (!entries) setAside(context, pathOf(cache, 'sets', set));
}

/** Takes every damaged copy out of the share. A set that a worktree links to keeps its other skills; any other goes whole. */
function* giveUp(context: Context, lost: readonly Digest[], placed: PlacedSets): Steps {
  const cache = cacheOf(context.home);
  for (const [digest, copies] of yield* copiesOf(cache, lost)) {
    for (const { folder, set } of copies) {
      if ((yield* verifySkill(cache, digest, folder)).length === 0) continue;
      setAside(context, set && !placed.has(set) ? dirname(folder) : folder);
    }
  }
}
