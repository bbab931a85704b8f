import type { Digest } from '../cache/digest.ts';

/** Who asks, and what their token shows: one set, what some sources gave, or with neither everything. */
export interface Scope {
  /** Differs between any two tokens. */
  id: string;
  /** The token's name, for the log. */
  name: string;
  set?: Digest;
  /** Prefixes of the addresses of sources. */
  sources?: readonly string[];
}

/** What decides, beside a token's scope, whether a digest is shown. Each function gives a new object after a change. */
export interface Policy {
  /** The digests that are never served, and the ids of the tokens that the share behind this one has revoked. */
  blocked(): ReadonlySet<string>;
  /** For each skill, the addresses of the sources that were seen to give it. */
  sightings(): { sourcesOf(digest: Digest): Iterable<string> };
}

/** The name has brackets, which no named token's can have. */
export const MACHINE: Scope = { id: 'machine', name: '(machine)' };

export function showsEverything({ set, sources }: Scope): boolean {
  return set === undefined && sources === undefined;
}
