import { type SetEntry, setDigest } from '../cache/digest.ts';
import { inspectSet } from '../cache/inspect.ts';
import { publishSet } from '../cache/publish.ts';
import { damaged } from '../cache/read.ts';
import { isIntact, repairSetFolder, repairSkill } from '../cache/repair.ts';
import { has, initStore, markUsed, pathOf, readIndex, storeOf } from '../cache/store.ts';
import type { Context } from '../support/context.ts';
import { SkillmountError } from '../support/error.ts';
import type { Pin } from './project/project.ts';
import type { Surroundings } from './repository.ts';

/** Puts the skills that the cache lacks, or holds damaged, into it. */
export type Obtain<T> = (missing: T[]) => Promise<void>;

/** Makes sure that the cache holds this set intact, by hashing every byte of it. The caller holds a claim on it. */
export async function ensureSet<T extends SetEntry>(
  context: Context,
  skills: readonly T[],
  obtain: Obtain<T>,
): Promise<void> {
  const store = storeOf(context.home);
  const set = setDigest(skills);
  const exists = has(store, 'sets', set);
  const damage = exists ? await inspectSet(store, skills, { signal: context.signal }) : [];
  markUsed(store, set);
  if (exists && damage.length === 0 && readIndex(store, set)) return;

  initStore(store);
  if (exists) await repairSetFolder(context, skills);
  const hurt = new Set(damage.map(({ path }) => path.split('/')[0]));
  const missing: T[] = [];
  for (const skill of skills) {
    const suspect = exists ? hurt.has(skill.name) : !isIntact(store, skill.digest);
    if (suspect && !(await repairSkill(context, skill.digest))) missing.push(skill);
  }
  if (missing.length > 0) await obtain(missing);
  if (!exists) return publishSet(store, skills);
  for (const { digest } of missing) {
    if (!(await repairSkill(context, digest))) throw damaged(pathOf(store, 'skills', digest));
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
