import { join } from 'node:path';
import { listIfExists, lstatIfExists } from '../support/files.ts';
import { DIGEST, type SetEntry, setDigest, skillDigest } from './digest.ts';
import { type Damage, type InspectOptions, inspectSet, inspectSkill, scanTree } from './inspect.ts';
import { type Area, has, listDigests, pathOf, readIndex, readSetIndex, type Store } from './store.ts';

export interface Finding {
  /** From the store's root, as in a URL of the share. */
  path: string;
  kind: Damage['kind'];
}

export interface Audit {
  checked: { skills: number; sets: number };
  findings: Finding[];
  /** The skills that are damaged in some copy. */
  skills: Set<string>;
  /** The damaged sets, each with its skills if anything still says what they are. */
  sets: Map<string, SetEntry[] | undefined>;
}

/** Re-hashes the whole store. `known` gives the skills of a set whose index may be lost. */
export async function auditStore(
  store: Store,
  known: ReadonlyMap<string, SetEntry[]>,
  signal: AbortSignal | undefined,
): Promise<Audit> {
  const options: InspectOptions = { hashed: new Map(), signal };
  const audit: Audit = { checked: { skills: 0, sets: 0 }, findings: [], skills: new Set(), sets: new Map() };
  const note = (area: Area, digest: string, damage: readonly Damage[]) => {
    audit.findings.push(
      ...damage.map(({ path, kind }) => ({ path: [area, digest, path].filter(Boolean).join('/'), kind })),
    );
    return damage.length > 0;
  };
  const checkIndex = (digest: string) => note('index', digest, inspectIndex(store, digest));

  const skills = new Set(listDigests(store, 'skills'));
  const sets = listDigests(store, 'sets');
  for (const set of sets) {
    const entries = readSetIndex(store, set) ?? known.get(set) ?? deduceEntries(store, set, options);
    const damage = entries ? await inspectSet(store, entries, options) : [];
    // `gc` may take a tree from under us.
    if (!lstatIfExists(pathOf(store, 'sets', set))) continue;
    if ([checkIndex(set), note('sets', set, damage)].includes(true)) audit.sets.set(set, entries);
    const hurt = new Set(
      damage.map(({ path, kind }) => (path === '' && kind === 'missing' ? '*' : path.split('/')[0])),
    );
    for (const { name, digest } of entries ?? []) {
      skills.add(digest);
      if (hurt.has(name) || hurt.has('*')) audit.skills.add(digest);
    }
  }
  for (const digest of skills) {
    const damage = inspectSkill(store, digest, pathOf(store, 'skills', digest), options);
    if ([checkIndex(digest), note('skills', digest, damage)].includes(true)) audit.skills.add(digest);
    signal?.throwIfAborted();
  }
  for (const digest of listDigests(store, 'index')) {
    if (!skills.has(digest) && !has(store, 'sets', digest) && !readIndex(store, digest))
      note('index', digest, [{ path: '', kind: 'extra' }]);
  }
  for (const area of ['skills', 'sets', 'index'] as const) {
    for (const name of listIfExists(join(store.root, area)))
      if (!DIGEST.test(name)) note(area, name, [{ path: '', kind: 'extra' }]);
  }
  audit.checked = { skills: skills.size, sets: sets.length };
  return audit;
}

function inspectIndex(store: Store, digest: string): Damage[] {
  const stats = lstatIfExists(pathOf(store, 'index', digest));
  if (!stats) return [{ path: '', kind: 'missing' }];
  if (!stats.isFile() || !readIndex(store, digest)) return [{ path: '', kind: 'changed' }];
  return (stats.mode & 0o777) === 0o444 ? [] : [{ path: '', kind: 'mode' }];
}

/** An intact set says what its index was. */
function deduceEntries(store: Store, set: string, options: InspectOptions): SetEntry[] | undefined {
  const folder = pathOf(store, 'sets', set);
  const entries = listIfExists(folder).map((name) => ({
    name,
    digest: skillDigest(scanTree(join(folder, name), options).files),
  }));
  return setDigest(entries) === set ? entries : undefined;
}
