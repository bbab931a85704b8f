import type { Context } from '../support/context.ts';
import { lstatIfExists } from '../support/files.ts';
import { mapInSteps, paced, pause } from '../support/pause.ts';
import { type Digest, type SetEntry, setDigest } from './digest.ts';
import { cacheOf, has, initCache, pathOf } from './layout.ts';
import { notIntact, repairSetFolder, repairSkills, skillsHurtBy } from './repair.ts';
import { verifyIfChanged } from './stamps.ts';
import { describeDamage } from './verify.ts';

export interface MissingSkill extends SetEntry {
  /** The cache holds damaged copies of it, which need a repair once it has been fetched. */
  damaged: boolean;
}

/** Verifies all that the cache has of a set, and repairs it from other copies. Gives the skills that must be fetched. */
export async function missingFrom(context: Context, skills: readonly SetEntry[]): Promise<MissingSkill[]> {
  await pause();
  const set = setDigest(skills);
  const isPublished = lstatIfExists(pathOf(cacheOf(context.home), 'sets', set));
  if (isPublished && context.intact?.has(set)) return [];
  const found = await (isPublished ? damagedInSet(context, skills) : missingSkills(context, skills));
  const beyondRepair = new Set(await repairSkills(context, damagedAmong(found)));
  return found.filter(({ digest, damaged }) => !damaged || beyondRepair.has(digest));
}

export function damagedAmong(skills: readonly MissingSkill[]): Digest[] {
  return skills.flatMap(({ digest, damaged }) => (damaged ? digest : []));
}

async function damagedInSet(context: Context, skills: readonly SetEntry[]): Promise<MissingSkill[]> {
  const cache = cacheOf(context.home);
  const damage = await verifyIfChanged(context, cache, skills);
  if (damage.length === 0) return [];
  context.trace(`cache: the set is damaged: ${describeDamage(damage)}`);
  initCache(cache);
  await repairSetFolder(context, skills);
  return skillsHurtBy(skills, damage).map(({ name, digest }) => ({ name, digest, damaged: true }));
}

async function missingSkills(context: Context, skills: readonly SetEntry[]): Promise<MissingSkill[]> {
  const cache = cacheOf(context.home);
  initCache(cache);
  const doubtful = skills.filter(({ digest }) => !(context.intact?.has(digest) && has(cache, 'skills', digest)));
  const isThere = (digest: Digest) => has(cache, 'index', digest) || has(cache, 'skills', digest);
  const missing = await notIntact(context, doubtful);
  return paced(mapInSteps(missing, ({ name, digest }) => ({ name, digest, damaged: isThere(digest) })));
}
