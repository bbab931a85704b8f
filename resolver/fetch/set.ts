import { type SetEntry, setDigest } from '../../cache/digest.ts';
import { cacheOf, markUsed, pathOf, readIndex } from '../../cache/layout.ts';
import type { Obtain } from '../../cache/missing.ts';
import { verifySet } from '../../cache/verify.ts';
import type { Context } from '../../support/context.ts';
import { SkillmountError } from '../../support/error.ts';
import { lstatIfExists } from '../../support/files.ts';
import type { Pin } from '../project/project.ts';
import type { ProjectLocation } from '../repository.ts';

export type { Obtain };

/** Makes sure that the cache holds this set intact, by hashing every byte of it. The caller holds a claim on it. */
export async function ensureSet<T extends SetEntry>(
  context: Context,
  skills: readonly T[],
  obtain: Obtain<T>,
): Promise<void> {
  const cache = cacheOf(context.home);
  const set = setDigest(skills);
  if (!lstatIfExists(pathOf(cache, 'sets', set))) {
    return (await import('../../cache/missing.ts')).composeSet(context, skills, obtain);
  }
  const damage = await verifySet(cache, skills, { signal: context.signal });
  markUsed(cache, set);
  if (damage.length > 0 || !readIndex(cache, set)) {
    await (await import('../../cache/missing.ts')).mendSet(context, skills, damage, obtain);
  }
}

export interface FromOptions {
  /** A share to copy missing skills from, before their sources are tried. Default: `$SKILLMOUNT_FROM`. */
  from?: string;
}

export function shareOf(context: Context, { from }: FromOptions): string | undefined {
  return from ?? (context.env.SKILLMOUNT_FROM || undefined);
}

/** Gets pinned skills of the set `skills`: from the share if one is named, and otherwise from their sources. */
export async function obtainPins(
  context: Context,
  location: ProjectLocation,
  pins: Pin[],
  skills: readonly SetEntry[],
  options: FromOptions,
): Promise<void> {
  const from = shareOf(context, options);
  const lacking = from ? await (await import('./share/download.ts')).downloadSkills(context, from, pins, skills) : pins;
  if (lacking.length === 0) return;
  const digests = new Set(lacking.map(({ digest }) => digest));
  try {
    await (await import('./sources.ts')).restorePins(
      context,
      location,
      pins.filter(({ digest }) => digests.has(digest)),
    );
  } catch (cause) {
    if (!from || !(cause instanceof SkillmountError) || cause.code === 'integrity') throw cause;
    throw shareLacks(lacking, `, and the source failed: ${cause.message}`);
  }
}

export function shareLacks(skills: readonly SetEntry[], more = ''): SkillmountError {
  const names = skills.slice(0, 10).map(({ name }) => name);
  return new SkillmountError(
    'not-found',
    `the share lacks ${names.join(', ')}${more}`,
    "on the share's machine, run skillmount fetch in this project; a set token shows only its own set",
  );
}
