import { join } from 'node:path';
import { LRUCache } from 'lru-cache';
import type { Digest, FileEntry, SetEntry } from '../cache/digest.ts';
import {
  AREAS,
  type Area,
  type Cache,
  has,
  listDigests,
  markUsed,
  pathOf,
  readSetIndex,
  readSkillIndex,
} from '../cache/layout.ts';
import { damaged } from '../cache/read.ts';
import type { Scope } from './access.ts';
import { following } from './changes.ts';

/** A folder of a skill. Its keys are in NFC, because macOS asks for names in NFD. */
export type FolderIndex = Map<string, { name: string; content: FileEntry | FolderIndex }>;

export interface SetIndex {
  skills: SetEntry[];
  byName: Map<string, Digest>;
  digests: Set<Digest>;
}

/** What the cache holds just now, and which of it a token may see. */
export interface Contents {
  cache: Cache;
  /** Whether the digest is there, and the scope covers it. */
  shows(scope: Scope, area: Area, digest: Digest): boolean;
  list(scope: Scope, area: Area): readonly Digest[];
  /** When a digest last came or went. Rises by a whole second each time, or macOS would keep its old listing. */
  modified(): number;
  /** Keeps `gc` from collecting what is being served. */
  markServed(digest: Digest): void;
  /** These two throw if the index is missing or damaged. */
  set(digest: Digest): SetIndex;
  skill(digest: Digest): { files: FileEntry[]; tree: FolderIndex };
}

export function openContents(cache: Cache): Contents {
  const sets = indexCache(cache, 30_000, readSetIndex, (skills) => ({
    skills,
    byName: new Map(skills.map(({ name, digest }) => [name, digest])),
    digests: new Set(skills.map(({ digest }) => digest)),
  }));
  const skills = indexCache(cache, 40_000, readSkillIndex, (files) => ({ files, tree: treeOf(files) }));

  let modified = 0;
  let changed = false;
  const onChange = () => {
    changed = true;
  };
  const follow = (area: Area) => followArea(cache, area, onChange);
  const areas = { index: follow('index'), sets: follow('sets'), skills: follow('skills') };
  const membersOf = (set: Digest) => (areas.sets.has(set) ? sets(set).digests : new Set<string>());
  const shows = ({ set }: Scope, area: Area, digest: Digest) =>
    (set === undefined || set === digest || membersOf(set).has(digest)) && areas[area].has(digest);
  const marked = new LRUCache<string, true>({ max: 20_000, ttl: 60_000, ttlResolution: 1000 });

  return {
    cache,
    shows,
    set: sets,
    skill: skills,
    list({ set }, area) {
      const digests = areas[area].list();
      if (set === undefined) return digests;
      const members = membersOf(set);
      return digests.filter((digest) => digest === set || members.has(digest));
    },
    modified() {
      for (const area of AREAS) areas[area].list();
      if (changed) modified = Math.max(modified + 1000, Math.floor(Date.now() / 1000) * 1000);
      changed = false;
      return modified;
    },
    markServed(digest) {
      if (marked.has(digest)) return;
      marked.set(digest, true);
      markUsed(cache, digest);
    },
  };
}

function followArea(cache: Cache, area: Area, onChange: () => void) {
  const folder = join(cache.root, area);
  // Only what is there is remembered, and only until the folder changes.
  const seen = following(folder, () => new Set<string>());
  let listed: string[] | undefined;
  return {
    has(digest: Digest): boolean {
      const present = seen();
      if (!present.has(digest) && has(cache, area, digest)) present.add(digest);
      return present.has(digest);
    },
    list: following(folder, () => {
      const digests = listDigests(cache, area);
      if (digests.length !== listed?.length || digests.some((digest, at) => digest !== listed?.[at])) onChange();
      listed = digests;
      return digests;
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
