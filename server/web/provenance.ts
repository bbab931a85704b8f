// What the cache cannot say: who uses a set, and where a skill came from. The caller of `startServer` supplies it, and
// pages read it only through the two functions here, which apply the token's scope.
import type { Digest } from '../../cache/digest.ts';
import { isUnder } from '../../support/prefix.ts';
import { groupBy } from '../../support/text.ts';
import type { Contents } from '../contents.ts';
import { type Scope, showsEverything } from '../scope.ts';

export interface Provenance {
  placements(): Promise<Placement[]>;
  /** Gives a function that lists a skill's origins. Those that the worktrees of `set` recorded replace all others. */
  origins(set: Digest | undefined): Promise<(skill: Digest) => readonly Origin[]>;
}

export interface Placement {
  set: Digest;
  /** The path of the repository's main checkout. */
  project: string;
  worktree: string;
  trial: boolean;
  /** The worktree's folder was moved or deleted, but git still has it, so `gc` keeps its set. */
  missing: boolean;
}

export interface Origin {
  source: string;
  /** Every address that the skill was fetched through. A folder and a layer have none. */
  addresses: readonly string[];
  path?: string;
  ref?: string;
  tag?: string;
  commit?: string;
  patched?: boolean;
}

export interface Viewer {
  contents: Contents;
  provenance: Provenance;
  scope: Scope;
}

export type Placements = ReadonlyMap<string, readonly Placement[]>;

/** The placements by set. Projects can share a set, and a scoped token belongs to none of them, so it gets nothing. */
export async function placementsFor({ provenance, scope }: Viewer): Promise<Placements | undefined> {
  return showsEverything(scope) ? groupBy(await provenance.placements(), ({ set }) => set) : undefined;
}

/** Two sources can give the same skill, so a token is told only of the sources that it covers. A set token covers none. */
export async function originsFor(viewer: Viewer, set: Digest | undefined): Promise<(skill: Digest) => Origin[]> {
  const { provenance, scope, contents } = viewer;
  if (scope.set) return () => [];
  const { sources } = scope;
  const originsOf = await provenance.origins(sources ? undefined : set);
  const isCovered = ({ addresses }: Origin) =>
    !sources || (addresses.length > 0 && addresses.every((address) => isUnder(address, sources)));
  return (skill) => {
    const known = originsOf(skill).filter(isCovered);
    // A replica knows only the addresses that the share behind it has vouched for.
    return known.length > 0 ? known : contents.sourcesOf(scope, skill).map((source) => ({ source, addresses: [] }));
  };
}
