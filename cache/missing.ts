import type { Context } from '../support/context.ts';
import type { SetEntry } from './digest.ts';
import { cacheOf, has, initCache, pathOf } from './layout.ts';
import { publishSet } from './publish.ts';
import { damaged } from './read.ts';
import { isIntact, repairSetFolder, repairSkills, skillsHurtBy } from './repair.ts';
import type { Damage } from './verify.ts';

/** Puts the skills that the cache lacks, or holds damaged, into it. */
export type Obtain<T> = (missing: T[]) => Promise<void>;

/** Makes a set that the cache lacks, out of skills that are intact. */
export async function composeSet<T extends SetEntry>(
  context: Context,
  skills: readonly T[],
  obtain: Obtain<T>,
): Promise<void> {
  const cache = cacheOf(context.home);
  initCache(cache);
  const wanted = skills.filter(({ digest }) => !isIntact(cache, digest));
  // A repair reads the index of every set, which a skill that is simply new does not call for.
  const hurt = wanted.filter(({ digest }) => has(cache, 'index', digest) || has(cache, 'skills', digest));
  await supply(context, wanted, hurt, obtain);
  await publishSet(cache, skills);
}

/** Mends this damage to a set, and the same files in every other set. */
export async function mendSet<T extends SetEntry>(
  context: Context,
  skills: readonly T[],
  damage: readonly Damage[],
  obtain: Obtain<T>,
): Promise<void> {
  initCache(cacheOf(context.home));
  await repairSetFolder(context, skills);
  const hurt = skillsHurtBy(skills, damage);
  await supply(context, hurt, hurt, obtain);
}

/** Obtains those of `wanted` that cannot be mended from their other copies, and leaves all copies of `hurt` intact. */
async function supply<T extends SetEntry>(context: Context, wanted: T[], hurt: T[], obtain: Obtain<T>): Promise<void> {
  const digests = hurt.map(({ digest }) => digest);
  const lacking = await repairSkills(context, digests);
  const mended = new Set(digests);
  for (const digest of lacking) mended.delete(digest);
  const missing = wanted.filter(({ digest }) => !mended.has(digest));
  if (missing.length > 0) await obtain(missing);
  const [lost] = await repairSkills(context, lacking);
  if (lost) throw damaged(pathOf(cacheOf(context.home), 'skills', lost));
}
