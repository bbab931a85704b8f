import type { Obtain } from '../cache/compose.ts';
import { type SetEntry, setDigest } from '../cache/digest.ts';
import { inspectSet } from '../cache/inspect.ts';
import { markUsed, pathOf, readIndex, storeOf } from '../cache/store.ts';
import type { Context } from '../support/context.ts';
import { SkillmountError } from '../support/error.ts';
import { lstatIfExists } from '../support/files.ts';
import type { Pin } from './project/project.ts';
import type { Surroundings } from './repository.ts';

export type { Obtain };

/** Makes sure that the cache holds this set intact, by hashing every byte of it. The caller holds a claim on it. */
export async function ensureSet<T extends SetEntry>(
  context: Context,
  skills: readonly T[],
  obtain: Obtain<T>,
): Promise<void> {
  const store = storeOf(context.home);
  const set = setDigest(skills);
  if (!lstatIfExists(pathOf(store, 'sets', set))) {
    return (await import('../cache/compose.ts')).composeSet(context, skills, obtain);
  }
  const damage = await inspectSet(store, skills, { signal: context.signal });
  markUsed(store, set);
  if (damage.length > 0 || !readIndex(store, set)) {
    await (await import('../cache/compose.ts')).mendSet(context, skills, damage, obtain);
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
  around: Surroundings,
  pins: Pin[],
  skills: readonly SetEntry[],
  options: FromOptions,
): Promise<void> {
  const from = shareOf(context, options);
  const lacking = from ? await (await import('./share/download.ts')).downloadSkills(context, from, pins, skills) : pins;
  if (lacking.length === 0) return;
  const digests = new Set(lacking.map(({ digest }) => digest));
  try {
    await (await import('./restore.ts')).restorePins(
      context,
      around,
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
