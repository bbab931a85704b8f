// Besides a share, `--from` can name a copy of sets that no skillmount serves: an OCI registry, or a folder.
import type { Digest, SetEntry } from '../../cache/digest.ts';
import type { Context } from '../../support/context.ts';

export interface Copy {
  /** The skills of a set that is known by its digest alone. Nothing if the copy lacks the set. */
  setIndex(context: Context, url: string, set: Digest): Promise<SetEntry[] | undefined>;
  /** Verifies and caches the `wanted` ones of a lock's `skills`, and gives those that the copy lacks. */
  fetchSkills(
    context: Context,
    supplier: { url: string; skills: readonly SetEntry[] },
    wanted: readonly SetEntry[],
  ): Promise<SetEntry[]>;
}

/** Nothing for the address of a share. */
export function copyAt(url: string): Promise<Copy> | undefined {
  if (isRegistry(url)) return import('./registry/pull.ts');
  return /^file:/i.test(url) ? import('./folder/fetch.ts') : undefined;
}

export function isRegistry(url: string): boolean {
  return /^oci(\+http)?:/i.test(url);
}
