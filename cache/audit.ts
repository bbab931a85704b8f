import { join } from 'node:path';
import { listIfExists, lstatIfExists } from '../support/files.ts';
import { breather } from '../support/wait.ts';
import { DIGEST, type SetEntry, setDigest, skillDigest } from './digest.ts';
import { type Damage, type InspectOptions, inspectSet, inspectSkill, scanTree, withoutLitter } from './inspect.ts';
import { isLitter } from './litter.ts';
import { skillsHurtBy } from './repair.ts';
import { AREAS, INDEX_MODE, listDigests, pathOf, readIndex, readSetIndex, type Store } from './store.ts';

export interface Finding {
  /** From the store's root, as in a URL of the share. */
  path: string;
  kind: Damage['kind'];
  /** The skill that it is a part of. */
  skill?: string;
}

export interface Audit {
  checked: { skills: number; sets: number };
  findings: Finding[];
  /** The skills that are damaged in some copy. */
  skills: Set<string>;
  /** The damaged sets, each with its skills if anything still says what they are. */
  sets: Map<string, SetEntry[] | undefined>;
}

/** Sets that the store must hold, with their skills. */
export type PlacedSets = ReadonlyMap<string, SetEntry[]>;

/** Re-hashes the whole store. The caller holds a claim on all of it. */
export async function auditStore(store: Store, placed: PlacedSets, signal: AbortSignal | undefined): Promise<Audit> {
  const options: InspectOptions = { hashed: new Map(), signal };
  const audit: Audit = { checked: { skills: 0, sets: 0 }, findings: [], skills: new Set(), sets: new Map() };
  const sets = new Set([...listDigests(store, 'sets'), ...placed.keys()]);
  const skills = new Set(listDigests(store, 'skills'));
  const breathe = breather(signal);
  for (const set of sets) {
    const entries = readSetIndex(store, set) ?? placed.get(set) ?? deduceEntries(store, set, options);
    for (const { digest } of entries ?? []) skills.add(digest);
    await auditSet(audit, store, set, entries, options);
    await breathe();
  }
  for (const skill of skills) {
    auditSkill(audit, store, skill, options);
    await breathe();
  }
  auditStrays(audit, store, new Set([...sets, ...skills]));
  return { ...audit, checked: { skills: skills.size, sets: sets.size } };
}

async function auditSet(
  audit: Audit,
  store: Store,
  set: string,
  entries: SetEntry[] | undefined,
  options: InspectOptions,
): Promise<void> {
  const index = inspectIndex(store, set);
  const damage: Damage[] = entries ? await inspectSet(store, entries, options) : [{ path: '', kind: 'changed' }];
  if (index.length + damage.length === 0) return;
  const hurt = new Map(skillsHurtBy(entries ?? [], damage).map(({ name, digest }) => [name, digest]));
  note(audit, `index/${set}`, index);
  for (const one of damage) note(audit, `sets/${set}`, [one], hurt.get(one.path.split('/')[0] ?? ''));
  for (const digest of hurt.values()) audit.skills.add(digest);
  audit.sets.set(set, entries);
}

function auditSkill(audit: Audit, store: Store, skill: string, options: InspectOptions): void {
  note(audit, `index/${skill}`, inspectIndex(store, skill), skill);
  note(audit, `skills/${skill}`, inspectSkill(store, skill, pathOf(store, 'skills', skill), options), skill);
}

/** An index is written before its tree and removed after it, so a sound one with no tree is no damage. */
function auditStrays(audit: Audit, store: Store, trees: ReadonlySet<string>): void {
  for (const area of AREAS) {
    for (const name of listIfExists(join(store.root, area))) {
      const belongs = DIGEST.test(name) && (area !== 'index' || trees.has(name) || readIndex(store, name));
      if (!belongs && !isLitter(join(store.root, area, name)))
        audit.findings.push({ path: `${area}/${name}`, kind: 'extra' });
    }
  }
}

function note(audit: Audit, tree: string, damage: readonly Damage[], skill?: string): void {
  for (const { path, kind } of damage) {
    audit.findings.push({ path: path ? `${tree}/${path}` : tree, kind, skill });
    if (skill) audit.skills.add(skill);
  }
}

function inspectIndex(store: Store, digest: string): Damage[] {
  const stats = lstatIfExists(pathOf(store, 'index', digest));
  if (!stats) return [{ path: '', kind: 'missing' }];
  if (!stats.isFile() || !readIndex(store, digest)) return [{ path: '', kind: 'changed' }];
  return (stats.mode & 0o777) === INDEX_MODE ? [] : [{ path: '', kind: 'mode' }];
}

/** An intact set says what its index was. */
function deduceEntries(store: Store, set: string, options: InspectOptions): SetEntry[] | undefined {
  const folder = pathOf(store, 'sets', set);
  const scans = listIfExists(folder)
    .filter((name) => !isLitter(join(folder, name)))
    .map((name) => ({ name, files: scanTree(join(folder, name), options).files }));
  return [
    scans.map(({ name, files }) => ({ name, digest: skillDigest(files) })),
    scans.map(({ name, files }) => ({ name, digest: skillDigest(withoutLitter(files)) })),
  ].find((entries) => setDigest(entries) === set);
}
