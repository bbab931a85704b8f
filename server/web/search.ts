import type { Digest, SetEntry } from '../../cache/digest.ts';
import { listDigests } from '../../cache/layout.ts';
import { withPauses } from '../../support/pause.ts';
import { byName } from '../../support/text.ts';
import type { Placements } from './provenance.ts';
import { descriptionOf, skillsWithin } from './read.ts';
import { hexOf, type Listed, membersOf, short, type Visit } from './visit.ts';

export interface Found {
  name: string;
  description: string | undefined;
  /** The skill itself, or the plugin that holds it at `path`. */
  entry: SetEntry;
  path?: string;
  sets: Digest[];
}

/** A skill matches by name, description or digest. A set matches by digest, by a worktree's path, or by a skill. */
export async function search(
  visit: Visit,
  query: string,
  all: readonly Listed[],
  placements: Placements | undefined,
): Promise<{ sets: Listed[]; skills: Found[] }> {
  const { contents, scope } = visit;
  const words = query.toLowerCase().split(/\s+/);
  const hex = hexOf(query);
  const hasWords = (text: string) => words.every((word) => text.toLowerCase().includes(word));
  const hasHex = (digest: Digest) => hex !== undefined && digest.startsWith(hex);

  const skills: Found[] = [];
  const matching = new Set<Digest>();
  for await (const { entry, sets } of withPauses(await entriesOf(visit, all))) {
    const note = (skill: Pick<Found, 'name' | 'description' | 'path'>) => {
      if (!hasWords(`${skill.name} ${skill.description ?? ''}`) && (skill.path || !hasHex(entry.digest))) return;
      skills.push({ ...skill, entry, sets });
      for (const set of sets) matching.add(set);
    };
    if (!contents.shows(scope, 'skills', entry.digest)) continue;
    note({ name: entry.name, description: descriptionOf(contents.cache, entry.digest) });
    for await (const inner of withPauses(skillsWithin(contents, entry.digest))) note(inner);
  }

  const pathsOf = (set: Digest) => placements?.get(set)?.map(({ project, worktree }) => `${project} ${worktree}`) ?? [];
  return {
    sets: all.filter(({ set }) => matching.has(set) || hasHex(set) || pathsOf(set).some(hasWords)),
    skills: skills.sort((a, b) => Number(hasWords(b.name)) - Number(hasWords(a.name)) || byName(a, b)),
  };
}

/** Each cached skill under each of its names, with the sets that have it so. It may be outside the token's scope. */
async function entriesOf(visit: Visit, all: readonly Listed[]): Promise<Pick<Found, 'entry' | 'sets'>[]> {
  const named = new Map<string, Pick<Found, 'entry' | 'sets'>>();
  for await (const { set } of withPauses(all)) {
    for (const entry of membersOf(visit, set) ?? []) {
      const key = `${entry.digest} ${entry.name}`;
      if (!named.has(key)) named.set(key, { entry, sets: [] });
      named.get(key)?.sets.push(set);
    }
  }
  // A skill that was fetched but never placed is in no set, and so has no name.
  const inSets = new Set(Array.from(named.values(), ({ entry }) => entry.digest));
  const loose = listDigests(visit.contents.cache, 'skills').filter((digest) => !inSets.has(digest));
  return [...named.values(), ...loose.map((digest) => ({ entry: { name: short(digest), digest }, sets: [] }))];
}
