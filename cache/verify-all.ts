import { join } from 'node:path';
import { listIfExists, lstatIfExists } from '../support/files.ts';
import { clearMemos } from '../support/memo.ts';
import { paced, pause, type Steps } from '../support/pause.ts';
import { type Digest, isDigest, type SetEntry, setDigest, skillDigest } from './digest.ts';
import { AREAS, type Cache, INDEX_MODE, listDigests, pathOf, readIndex, readSetIndex } from './layout.ts';
import { isLitter } from './litter.ts';
import { skillsHurtBy } from './repair.ts';
import { scanInSteps } from './scan.ts';
import { type Damage, type VerifyTreeOptions, verifySet, verifySkill, withoutLitter } from './verify.ts';

export interface Finding {
  /** From the cache's root, as in a URL of the share. */
  path: string;
  kind: Damage['kind'];
  bytecode?: true;
  /** The skill that it is a part of. */
  skill?: Digest;
}

export interface CacheReport {
  checked: { skills: number; sets: number };
  findings: Finding[];
  /** The skills that are damaged in some copy. */
  skills: Set<Digest>;
  /** The damaged sets, each with its skills if those are still known. */
  sets: Map<Digest, SetEntry[] | undefined>;
}

/** Sets that the cache must hold, with their skills. */
export type PlacedSets = ReadonlyMap<Digest, SetEntry[]>;

/** Re-hashes the whole cache. The caller holds a claim on all of it. */
export async function verifyCache(cache: Cache, placed: PlacedSets, asked: VerifyTreeOptions): Promise<CacheReport> {
  const { signal } = asked;
  const options: VerifyTreeOptions = { ...asked, hashed: new Map() };
  const report: CacheReport = { checked: { skills: 0, sets: 0 }, findings: [], skills: new Set(), sets: new Map() };
  await pause();
  const sets = new Set([...listDigests(cache, 'sets'), ...placed.keys()]);
  const skills = new Set(listDigests(cache, 'skills'));
  await pause();
  for (const set of sets) {
    const entries =
      readSetIndex(cache, set) ?? placed.get(set) ?? (await paced(deduceEntries(cache, set, options), signal));
    for (const { digest } of entries ?? []) skills.add(digest);
    await reportSet(report, cache, set, entries, options);
  }
  for (const skill of skills) await paced(reportSkill(report, cache, skill, options), signal);
  await paced(reportStrays(report, cache, new Set([...sets, ...skills])), signal);
  // A failing disk changes bytes and no ctime, so the stamps would go on vouching for them.
  if (report.findings.length > 0) clearMemos(cache.home);
  return { ...report, checked: { skills: skills.size, sets: sets.size } };
}

async function reportSet(
  report: CacheReport,
  cache: Cache,
  set: Digest,
  entries: SetEntry[] | undefined,
  options: VerifyTreeOptions,
): Promise<void> {
  const index = verifyIndex(cache, set);
  const damage: Damage[] = entries ? await verifySet(cache, entries, options) : [{ path: '', kind: 'changed' }];
  if (index.length + damage.length === 0) return;
  const hurt = new Map(skillsHurtBy(entries ?? [], damage).map(({ name, digest }) => [name, digest]));
  note(report, `index/${set}`, index);
  for (const one of damage) note(report, `sets/${set}`, [one], hurt.get(one.path.split('/')[0] ?? ''));
  for (const digest of hurt.values()) report.skills.add(digest);
  report.sets.set(set, entries);
}

function* reportSkill(report: CacheReport, cache: Cache, skill: Digest, options: VerifyTreeOptions): Steps {
  note(report, `index/${skill}`, verifyIndex(cache, skill), skill);
  note(report, `skills/${skill}`, yield* verifySkill(cache, skill, pathOf(cache, 'skills', skill), options), skill);
}

/** An index is written before its tree and removed after it, so a sound one with no tree is no damage. */
function* reportStrays(report: CacheReport, cache: Cache, trees: ReadonlySet<Digest>): Steps {
  for (const area of AREAS) {
    for (const name of listIfExists(join(cache.root, area))) {
      const belongs = isDigest(name) && (area !== 'index' || trees.has(name) || readIndex(cache, name));
      if (!belongs && !isLitter(join(cache.root, area, name)))
        report.findings.push({ path: `${area}/${name}`, kind: 'extra' });
      yield;
    }
  }
}

function note(report: CacheReport, tree: string, damage: readonly Damage[], skill?: Digest): void {
  for (const { path, ...rest } of damage) {
    report.findings.push({ path: path ? `${tree}/${path}` : tree, ...rest, skill });
    if (skill) report.skills.add(skill);
  }
}

function verifyIndex(cache: Cache, digest: Digest): Damage[] {
  const stats = lstatIfExists(pathOf(cache, 'index', digest));
  if (!stats) return [{ path: '', kind: 'missing' }];
  if (!stats.isFile() || !readIndex(cache, digest)) return [{ path: '', kind: 'changed' }];
  return (stats.mode & 0o777) === INDEX_MODE ? [] : [{ path: '', kind: 'mode' }];
}

/** Works out a set's skills from its folder, which succeeds only if the set is intact. */
function* deduceEntries(cache: Cache, set: Digest, options: VerifyTreeOptions): Steps<SetEntry[] | undefined> {
  const folder = pathOf(cache, 'sets', set);
  const whole: SetEntry[] = [];
  const clean: SetEntry[] = [];
  for (const name of listIfExists(folder).filter((name) => !isLitter(join(folder, name)))) {
    const { files } = yield* scanInSteps(join(folder, name), options.hashed);
    whole.push({ name, digest: skillDigest(files) });
    clean.push({ name, digest: skillDigest(withoutLitter(files)) });
  }
  return [whole, clean].find((entries) => setDigest(entries) === set);
}
