// Trees are repaired in place, a file at a time, so that links and bind mounts into them stay good.

import { chmodSync, linkSync } from 'node:fs';
import { join } from 'node:path';
import type { Context } from '../support/context.ts';
import { lstatIfExists } from '../support/files.ts';
import { withMutex } from '../support/mutex.ts';
import { mapInSteps, paced, pause, type Steps } from '../support/pause.ts';
import {
  type Digest,
  type FileEntry,
  foldersOf,
  formatSetIndex,
  formatSkillIndex,
  type SetEntry,
  skillDigest,
} from './digest.ts';
import type { Draft } from './draft.ts';
import {
  type Cache,
  cacheOf,
  FOLDER_MODE,
  fileMode,
  listDigests,
  pathOf,
  readSetIndex,
  readSkillIndex,
} from './layout.ts';
import { publishSkill, writeIndex } from './publish.ts';
import { type Hashed, scanInSteps } from './scan.ts';
import { clearBytecode, openFolder, setAside } from './set-aside.ts';
import { type Damage, filesMatching, verifySetFolder, verifySkill } from './verify.ts';
import { listViews } from './views.ts';

/** A folder that should hold a skill: its own, or one in a set of the cache or of a view. */
export interface Copy {
  folder: string;
  set?: Digest;
}

/** Puts a finished draft in the cache. Where the skill is there but damaged, the draft repairs the skill's own folder. */
export async function publishDraft(context: Context, draft: Draft): Promise<Digest> {
  const cache = cacheOf(context.home);
  await pause();
  const digest = skillDigest(draft.files);
  if (!(await paced(publishSkill(cache, draft))) && !(await paced(verifyOwnCopy(cache, digest)))) {
    const donors = new Map(draft.files.map(({ path }) => [path, draft.folder]));
    await withRepairMutex(context, () =>
      paced(repairCopy(context, pathOf(cache, 'skills', digest), digest, draft.files, donors)),
    );
  }
  context.intact?.add(digest);
  context.report({ type: 'cached', name: draft.name, digest: `sha256:${digest}` });
  return digest;
}

/** Those of these skills that the cache lacks, or has damaged. */
export async function notIntact<T extends SetEntry>(context: Context, skills: readonly T[]): Promise<T[]> {
  const cache = cacheOf(context.home);
  const found: T[] = [];
  for (const skill of skills) if (!(await paced(verifyOwnCopy(cache, skill.digest), context.signal))) found.push(skill);
  return found;
}

/** Whether the skill's own folder and its index are intact. */
function* verifyOwnCopy(cache: Cache, digest: Digest): Steps<boolean> {
  const damage = yield* verifySkill(cache, digest, pathOf(cache, 'skills', digest));
  yield;
  return damage.length === 0 && !!readSkillIndex(cache, digest);
}

/** Repairs every copy of these skills from the others. Gives the skills with a file that is intact in no copy. */
export async function repairSkills(context: Context, digests: readonly Digest[]): Promise<Digest[]> {
  if (digests.length === 0) return [];
  return withRepairMutex(context, async () => {
    const lacking: Digest[] = [];
    for (const [digest, copies] of await paced(copiesOf(cacheOf(context.home), digests))) {
      if (!(await paced(repairSkill(context, digest, copies), context.signal))) lacking.push(digest);
    }
    return lacking;
  });
}

/** Repairs a set's own folder and index. Its skills are the job of {@link repairSkills}, which finds them by that index. */
export function repairSetFolder(context: Context, skills: readonly SetEntry[]): Promise<void> {
  const cache = cacheOf(context.home);
  return withRepairMutex(context, () => {
    const folder = pathOf(cache, 'sets', writeIndex(cache, formatSetIndex(skills)));
    if (verifySetFolder(folder, skills).length === 0) return;
    openFolder(context, folder);
    for (const { path, kind } of verifySetFolder(folder, skills)) {
      if (kind === 'extra') setAside(context, join(folder, path));
    }
    chmodSync(folder, FOLDER_MODE);
  });
}

/** The skills of a set that this damage to it touches. */
export function skillsHurtBy<T extends SetEntry>(skills: readonly T[], damage: readonly Damage[]): T[] {
  const names = new Set(damage.map(({ path }) => path.split('/')[0]));
  return isWhollyLost(damage) ? [...skills] : skills.filter(({ name }) => names.has(name));
}

export function* copiesOf(cache: Cache, digests: readonly Digest[]): Steps<Map<Digest, Copy[]>> {
  const copies = new Map(
    digests.map((digest): [Digest, Copy[]] => [digest, [{ folder: pathOf(cache, 'skills', digest) }]]),
  );
  const sets = [cache, ...listViews(cache.home)].flatMap((view) =>
    listDigests(view, 'sets').map((set) => ({ set, folder: pathOf(view, 'sets', set) })),
  );
  for (const { set, folder } of sets) {
    // What lies behind a link is not ours to repair.
    if (!lstatIfExists(folder)?.isDirectory()) continue;
    for (const { name, digest } of readSetIndex(cache, set) ?? []) {
      copies.get(digest)?.push({ folder: join(folder, name), set });
      yield;
    }
  }
  return copies;
}

/** This mutex is held by whatever changes or removes a published tree. */
export function withRepairMutex<T>(context: Context, action: () => T | Promise<T>): Promise<T> {
  return withMutex(context, join(cacheOf(context.home).mutexes, 'repair'), action);
}

function* repairSkill(context: Context, digest: Digest, copies: Copy[]): Steps<boolean> {
  const cache = cacheOf(context.home);
  const hashed: Hashed = new Map();
  const files = readSkillIndex(cache, digest) ?? (yield* recoverIndex(cache, digest, copies, hashed));
  if (!files) return false;
  yield;
  const donors = new Map<string, string>();
  const hurt: string[] = [];
  for (const { folder } of copies) {
    const damage = yield* verifySkill(cache, digest, folder, { hashed });
    yield;
    const lost = lostFiles(damage, files);
    for (const { path } of files) if (!lost.has(path)) donors.set(path, folder);
    if (damage.length > 0) hurt.push(folder);
  }
  if (donors.size < files.length) return false;
  for (const folder of hurt) yield* repairCopy(context, folder, digest, files, donors, hashed);
  return true;
}

/** Rebuilds a lost index from an intact copy of the skill. */
function* recoverIndex(cache: Cache, digest: Digest, copies: Copy[], hashed: Hashed): Steps<FileEntry[] | undefined> {
  for (const { folder } of copies) {
    const files = filesMatching(yield* scanInSteps(folder, hashed), digest);
    if (!files) continue;
    writeIndex(cache, formatSkillIndex(files));
    return files;
  }
  return undefined;
}

/** `donors` gives, for each file, a folder in which it is intact. */
function* repairCopy(
  context: Context,
  copy: string,
  digest: Digest,
  files: readonly FileEntry[],
  donors: ReadonlyMap<string, string>,
  hashed?: Hashed,
): Steps {
  const inspect = () => verifySkill(cacheOf(context.home), digest, copy, { hashed });
  const folders = yield* mapInSteps(['', ...foldersOf(files)], (folder) => join(copy, folder));
  if ((yield* inspect()).some(({ kind }) => kind !== 'mode')) {
    yield* mapInSteps(folders, (folder) => openFolder(context, folder));
    // The copy is verified again, because an unreadable folder hid its files the first time.
    const damage = (yield* inspect()).filter(({ kind }) => kind !== 'mode');
    yield* clearBytecode(copy, damage);
    yield* mapInSteps(damage, ({ path }) => setAside(context, join(copy, path)));
    const lost = lostFiles(damage, files);
    yield* mapInSteps(donors, ([path, donor]) => lost.has(path) && linkSync(join(donor, path), join(copy, path)));
  }
  yield* mapInSteps(files, (file) => chmodSync(join(copy, file.path), fileMode(file)));
  yield* mapInSteps(folders, (folder) => chmodSync(folder, FOLDER_MODE));
}

function lostFiles(damage: readonly Damage[], files: readonly FileEntry[]): Set<string> {
  const lost = isWhollyLost(damage) ? files : damage.filter(({ kind }) => kind === 'missing' || kind === 'changed');
  return new Set(lost.map(({ path }) => path));
}

function isWhollyLost(damage: readonly Damage[]): boolean {
  return damage.some(({ path, kind }) => path === '' && kind !== 'mode');
}
