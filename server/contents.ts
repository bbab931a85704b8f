import { join } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { LRUCache } from 'lru-cache';
import type { Digest, FileEntry } from '../cache/digest.ts';
import {
  AREAS,
  type Area,
  type Cache,
  listDigests,
  markUsed,
  pathOf,
  readSetIndex,
  readSkillIndex,
} from '../cache/layout.ts';
import { damaged } from '../cache/read.ts';
import { ignoring } from '../support/error.ts';
import { lstatIfExists } from '../support/files.ts';
import { isUnder } from '../support/prefix.ts';
import type { Audit } from './audit.ts';
import { following } from './changes.ts';
import { type Policy, type Scope, showsEverything } from './scope.ts';

/** A folder of a skill. Its keys are in NFC, because macOS asks for names in NFD. */
export type FolderIndex = Map<string, { name: string; content: FileEntry | FolderIndex }>;

/** A set, skill or index on disk. */
interface Stored {
  path: string;
  size: number;
  /** When it was published, so that a tool that compares size and time sees two versions of a file as different. */
  modified: number;
}

export type Contents = ReturnType<typeof openContents>;

/** `markServed` acts only this often for one token and digest. */
const MARK_EVERY_MS = 60_000;

/** What the cache holds just now, and which of it a token may see. */
export function openContents(cache: Cache, policy: Policy, audit: Audit) {
  const sets = indexCache(cache, 30_000, readSetIndex, (skills) => ({
    skills,
    byName: new Map(skills.map(({ name, digest }) => [name, digest])),
    digests: new Set(skills.map(({ digest }) => digest)),
  }));
  const skills = indexCache(cache, 40_000, readSkillIndex, (files) => ({ files, tree: treeOf(files) }));

  const follow = (area: Area) => followArea(cache, area);
  const areas = { index: follow('index'), sets: follow('sets'), skills: follow('skills') };
  const membersOf = (set: Digest) => areas.sets.find(set) && ignoring(['integrity'], () => sets(set).digests);
  const sourcesOf = ({ sources }: Scope, digest: Digest) =>
    [...policy.sightings().sourcesOf(digest)].filter((address) => !sources || isUnder(address, sources));

  // A sighting is never withdrawn, so what a scope was found to cover stays covered.
  const covered = digestsByKey<Scope>();
  const covers = (scope: Scope, digest: Digest): boolean => {
    const { set } = scope;
    if (showsEverything(scope) || set === digest || covered(scope).has(digest)) return true;
    const isSighted = (skill: Digest) => sourcesOf(scope, skill).length > 0;
    const found = set ? (membersOf(set) || NONE).has(digest) : [...(membersOf(digest) || [digest])].every(isSighted);
    if (found) covered(scope).add(digest);
    return found;
  };
  // A set that holds a blocked skill is blocked as a whole. The policy's list is a new object after each change.
  const cleared = digestsByKey<ReadonlySet<string>>();
  const isBlocked = (digest: Digest): boolean => {
    const blocked = policy.blocked();
    if (blocked.size === 0 || cleared(blocked).has(digest)) return false;
    const members = membersOf(digest);
    if ([digest, ...(members || [])].some((each) => blocked.has(each))) return true;
    // A set that is still being published has an index, but no members to look at yet.
    if (members || areas.skills.find(digest)) cleared(blocked).add(digest);
    return false;
  };
  const allows = (scope: Scope, digest: Digest) => covers(scope, digest) && !isBlocked(digest);

  let served = digestsByKey<Scope>();
  let servedSince = Date.now();
  let modified = 0;
  let lastSeen: object[] = [];

  return {
    cache,
    policy,
    covers,
    /** The addresses, within the scope, of the sources that were seen to give a skill. */
    sourcesOf,
    /** These two throw if the index is missing or damaged. */
    set: sets,
    skill: skills,
    /** Gives nothing unless the digest is in the cache, is not blocked, and is covered by the scope. */
    shows(scope: Scope, area: Area, digest: Digest) {
      const stored = areas[area].find(digest);
      return stored && allows(scope, digest) ? stored : undefined;
    },
    list: (scope: Scope, area: Area) => areas[area].list().filter((digest) => allows(scope, digest)),
    /** When a digest last came or went. Rises by a whole second each time, or macOS would keep its old listing. */
    modified() {
      const now = [...AREAS.map((area) => areas[area].list()), policy.blocked(), policy.sightings()];
      const hasChanged = now.some((part, at) => part !== lastSeen[at]);
      if (hasChanged) modified = Math.max(modified + 1000, Math.floor(Date.now() / 1000) * 1000);
      lastSeen = now;
      return modified;
    },
    /** Keeps `gc` from collecting what is being served, and tells the log who reads it. */
    markServed(scope: Scope, digest: Digest) {
      if (Date.now() - servedSince > MARK_EVERY_MS) [served, servedSince] = [digestsByKey(), Date.now()];
      if (served(scope).has(digest)) return;
      served(scope).add(digest);
      markUsed(cache, digest);
      audit.read(scope, digest);
    },
    /** The same for a set that a client has asked for as a whole, which is logged each time. */
    markHandedOut(scope: Scope, set: Digest, client: string | undefined) {
      audit.handedOut(scope, set, client);
      this.markServed(scope, set);
    },
  };
}

const NONE: ReadonlySet<Digest> = new Set();

/** Gives a function that returns one set of digests for each object, for as long as that object lives. */
function digestsByKey<Key extends object>(): (key: Key) => Set<Digest> {
  const all = new WeakMap<Key, Set<Digest>>();
  return (key) => all.get(key) ?? (all.set(key, new Set()).get(key) as Set<Digest>);
}

function followArea(cache: Cache, area: Area) {
  const folder = join(cache.root, area);
  // Only what is there is remembered, and only until the folder changes.
  const seen = following(folder, () => new Map<Digest, Stored>());
  let listed: Digest[] = [];
  return {
    find(digest: Digest): Stored | undefined {
      const present = seen();
      const known = present.get(digest);
      if (known) return known;
      const path = pathOf(cache, area, digest);
      const stats = lstatIfExists(path);
      if (stats) present.set(digest, { path, size: stats.size, modified: Math.floor(stats.mtimeMs / 1000) * 1000 });
      return present.get(digest);
    },
    /** Gives the same array for as long as the digests are the same. */
    list: following(folder, () => {
      const digests = listDigests(cache, area);
      if (!isDeepStrictEqual(digests, listed)) listed = digests;
      return listed;
    }),
  };
}

/** Parsed indexes, up to `maxLines` in all. An index never changes, so none goes stale. */
function indexCache<Line, Parsed extends object>(
  cache: Cache,
  maxLines: number,
  read: (cache: Cache, digest: Digest) => Line[] | undefined,
  arrange: (lines: Line[]) => Parsed,
): (digest: Digest) => Parsed {
  const kept = new LRUCache<string, Parsed>({ maxSize: maxLines });
  return (digest) => {
    const known = kept.get(digest);
    if (known) return known;
    const lines = read(cache, digest);
    if (!lines) throw damaged(pathOf(cache, 'index', digest));
    const parsed = arrange(lines);
    kept.set(digest, parsed, { size: lines.length + 1 });
    return parsed;
  };
}

function treeOf(files: FileEntry[]): FolderIndex {
  const root: FolderIndex = new Map();
  for (const file of files) {
    const names = file.path.split('/');
    let folder = root;
    for (const [depth, name] of names.entries()) {
      const key = name.normalize('NFC');
      const child = folder.get(key) ?? { name, content: depth === names.length - 1 ? file : new Map() };
      folder.set(key, child);
      if (child.content instanceof Map) folder = child.content;
    }
  }
  return root;
}
