// Trees are mended in place, a file at a time, so that links and bind mounts into them stay good.
import { chmodSync, linkSync } from 'node:fs';
import { join } from 'node:path';
import type { Context } from '../support/context.ts';
import { lstatIfExists } from '../support/files.ts';
import { withMutex } from '../support/mutex.ts';
import { breather } from '../support/wait.ts';
import { type FileEntry, foldersOf, formatSetIndex, formatSkillIndex, type SetEntry, skillDigest } from './digest.ts';
import type { Draft } from './draft.ts';
import {
  type Damage,
  filesMatching,
  type InspectOptions,
  inspectSetFolder,
  inspectSkill,
  scanTree,
} from './inspect.ts';
import { publishSkill, writeIndex } from './publish.ts';
import { openFolder, setAside } from './set-aside.ts';
import {
  FOLDER_MODE,
  fileMode,
  listDigests,
  pathOf,
  readSetIndex,
  readSkillIndex,
  type Store,
  storeOf,
} from './store.ts';

/** A folder that should hold a skill: its own, or one in a set. */
export interface Copy {
  folder: string;
  set?: string;
}

/** Puts a finished draft in the cache. Where the skill is there but damaged, the draft mends the skill's own folder. */
export async function acceptDraft(context: Context, draft: Draft): Promise<string> {
  const store = storeOf(context.home);
  const digest = skillDigest(draft.files);
  if (!publishSkill(store, draft) && !isIntact(store, digest)) {
    const donors = new Map(draft.files.map(({ path }) => [path, draft.folder]));
    await withRepairMutex(context, () => mendCopy(context, pathOf(store, 'skills', digest), draft.files, donors));
  }
  context.report({ type: 'cached', name: draft.name, digest: `sha256:${digest}` });
  return digest;
}

export function isIntact(store: Store, digest: string): boolean {
  return inspectSkill(store, digest, pathOf(store, 'skills', digest)).length === 0 && !!readSkillIndex(store, digest);
}

/** Mends every copy of these skills from the others. Gives those, left as they are, with a file that is intact nowhere. */
export async function repairSkills(context: Context, digests: readonly string[]): Promise<string[]> {
  if (digests.length === 0) return [];
  return withRepairMutex(context, async () => {
    const lacking: string[] = [];
    const breathe = breather(context.signal);
    for (const [digest, copies] of copiesOf(storeOf(context.home), digests)) {
      if (!repairSkill(context, digest, copies)) lacking.push(digest);
      await breathe();
    }
    return lacking;
  });
}

/** Mends a set's own folder and index. Its skills are the job of {@link repairSkills}, which finds them by that index. */
export function repairSetFolder(context: Context, skills: readonly SetEntry[]): Promise<void> {
  const store = storeOf(context.home);
  return withRepairMutex(context, () => {
    const folder = pathOf(store, 'sets', writeIndex(store, formatSetIndex(skills)));
    if (inspectSetFolder(folder, skills).length === 0) return;
    openFolder(context, folder);
    for (const { path, kind } of inspectSetFolder(folder, skills)) {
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

export function copiesOf(store: Store, digests: readonly string[]): Map<string, Copy[]> {
  const copies = new Map(
    digests.map((digest): [string, Copy[]] => [digest, [{ folder: pathOf(store, 'skills', digest) }]]),
  );
  for (const set of listDigests(store, 'sets')) {
    const folder = pathOf(store, 'sets', set);
    // What lies behind a link is not ours to mend.
    if (!lstatIfExists(folder)?.isDirectory()) continue;
    for (const { name, digest } of readSetIndex(store, set) ?? []) {
      copies.get(digest)?.push({ folder: join(folder, name), set });
    }
  }
  return copies;
}

/** Held by whatever changes or removes a published tree. */
export function withRepairMutex<T>(context: Context, action: () => T | Promise<T>): Promise<T> {
  return withMutex(context, join(storeOf(context.home).mutexes, 'repair'), action);
}

function repairSkill(context: Context, digest: string, copies: readonly Copy[]): boolean {
  const store = storeOf(context.home);
  const options: InspectOptions = { hashed: new Map() };
  const files = readSkillIndex(store, digest) ?? recoverIndex(store, digest, copies, options);
  if (!files) return false;
  const donors = new Map<string, string>();
  const hurt: string[] = [];
  for (const { folder } of copies) {
    const damage = inspectSkill(store, digest, folder, options);
    const lost = lostFiles(damage, files);
    for (const { path } of files) if (!lost.has(path)) donors.set(path, folder);
    if (damage.length > 0) hurt.push(folder);
  }
  if (donors.size < files.length) return false;
  for (const folder of hurt) mendCopy(context, folder, files, donors, options);
  return true;
}

/** An intact copy says what its index was. */
function recoverIndex(
  store: Store,
  digest: string,
  copies: readonly Copy[],
  options: InspectOptions,
): FileEntry[] | undefined {
  for (const { folder } of copies) {
    const files = filesMatching(scanTree(folder, options), digest);
    if (!files) continue;
    writeIndex(store, formatSkillIndex(files));
    return files;
  }
  return undefined;
}

/** `donors` gives, for each file, a folder in which it is intact. */
function mendCopy(
  context: Context,
  copy: string,
  files: readonly FileEntry[],
  donors: ReadonlyMap<string, string>,
  options?: InspectOptions,
): void {
  const inspect = () =>
    inspectSkill(storeOf(context.home), skillDigest(files), copy, options).filter(({ kind }) => kind !== 'mode');
  const folders = ['', ...foldersOf(files)].map((folder) => join(copy, folder));
  if (inspect().length > 0) {
    for (const folder of folders) openFolder(context, folder);
    // Again, since a folder that was closed hid its files.
    const damage = inspect();
    for (const { path } of damage) setAside(context, join(copy, path));
    const lost = lostFiles(damage, files);
    for (const [path, donor] of donors) if (lost.has(path)) linkSync(join(donor, path), join(copy, path));
  }
  for (const file of files) chmodSync(join(copy, file.path), fileMode(file));
  for (const folder of folders) chmodSync(folder, FOLDER_MODE);
}

function lostFiles(damage: readonly Damage[], files: readonly FileEntry[]): Set<string> {
  const lost = isWhollyLost(damage) ? files : damage.filter(({ kind }) => kind === 'missing' || kind === 'changed');
  return new Set(lost.map(({ path }) => path));
}

function isWhollyLost(damage: readonly Damage[]): boolean {
  return damage.some(({ path, kind }) => path === '' && kind !== 'mode');
}
