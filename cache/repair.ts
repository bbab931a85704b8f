// Trees are mended in place, a file at a time, so that links and bind mounts into them stay good.
import { chmodSync, existsSync, linkSync, mkdirSync, mkdtempSync, renameSync } from 'node:fs';
import { dirname, join, relative } from 'node:path';
import type { Context } from '../support/context.ts';
import { lstatIfExists } from '../support/files.ts';
import { withMutex } from '../support/mutex.ts';
import { type FileEntry, foldersOf, formatSetIndex, formatSkillIndex, type SetEntry, skillDigest } from './digest.ts';
import type { Draft } from './draft.ts';
import { type Damage, inspectSetFolder, inspectSkill, scanTree } from './inspect.ts';
import { publishSkill, writeIndex } from './publish.ts';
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

/** Puts a finished draft in the cache. Where the cache has that skill but damaged, the draft mends every copy of it. */
export async function acceptDraft(context: Context, draft: Draft): Promise<string> {
  const store = storeOf(context.home);
  const digest = skillDigest(draft.files);
  if (!publishSkill(store, draft) && !isIntact(store, digest)) await repairSkill(context, digest, draft.folder);
  context.report({ type: 'cached', name: draft.name, digest: `sha256:${digest}` });
  return digest;
}

export function isIntact(store: Store, digest: string): boolean {
  return inspectSkill(store, digest, pathOf(store, 'skills', digest)).length === 0 && !!readSkillIndex(store, digest);
}

/**
 * Mends a skill in the store and in every set that holds it, taking each file from `donor` or from any copy in which
 * it is intact. False, with nothing changed, if some file is intact nowhere.
 */
export function repairSkill(context: Context, digest: string, donor?: string): Promise<boolean> {
  const store = storeOf(context.home);
  return withRepairMutex(context, () => {
    const files = readSkillIndex(store, digest) ?? recoverIndex(store, digest);
    if (!files) return false;
    const copies = copiesOf(store, digest).map((folder) => ({ folder, damage: inspectSkill(store, digest, folder) }));
    const sound = copies.map(({ folder, damage }) => ({ folder, lost: lostFiles(damage, files) }));
    const sourceOf = (path: string) => donor ?? sound.find(({ lost }) => !lost.has(path))?.folder;
    if (!files.every(({ path }) => sourceOf(path))) return false;
    for (const { folder, damage } of copies) {
      if (damage.length > 0) mendCopy(context, folder, files, damage, (path) => join(sourceOf(path) ?? '', path));
    }
    return true;
  });
}

/** Mends a set's own folder and index. Its skills are {@link repairSkill}'s job, which finds them by that index. */
export function repairSetFolder(context: Context, skills: readonly SetEntry[]): Promise<void> {
  const store = storeOf(context.home);
  return withRepairMutex(context, () => {
    const folder = pathOf(store, 'sets', writeIndex(store, formatSetIndex(skills)));
    const damage = inspectSetFolder(folder, skills);
    if (damage.length === 0) return;
    openFolder(context, folder);
    for (const { path, kind } of damage) if (kind === 'extra') setAside(context, join(folder, path));
    chmodSync(folder, FOLDER_MODE);
  });
}

/** Every folder that should hold this skill: its own, then one in each set that lists it. */
export function copiesOf(store: Store, digest: string): string[] {
  const inSets = listDigests(store, 'sets').flatMap((set) =>
    (readSetIndex(store, set) ?? [])
      .filter((skill) => skill.digest === digest)
      .map(({ name }) => join(pathOf(store, 'sets', set), name)),
  );
  return [pathOf(store, 'skills', digest), ...inSets];
}

/** Moves something out of the store without deleting it: it may be somebody's edit. */
export function setAside(context: Context, path: string): void {
  const stats = lstatIfExists(path);
  if (!stats) return;
  const store = storeOf(context.home);
  mkdirSync(store.setAside, { recursive: true });
  const target = join(
    mkdtempSync(join(store.setAside, `${new Date().toISOString().slice(0, 10)}-`)),
    relative(store.root, path),
  );
  mkdirSync(dirname(target), { recursive: true });
  if (stats.isDirectory()) chmodSync(path, 0o755);
  withWritable(dirname(path), () => renameSync(path, target));
  context.warn(`${path} did not match its digest, and is now ${target}`);
}

export function withRepairMutex<T>(context: Context, action: () => T): Promise<T> {
  return withMutex(join(storeOf(context.home).mutexes, 'repair'), context.signal, action);
}

/** An intact tree says what its index was. */
function recoverIndex(store: Store, digest: string): FileEntry[] | undefined {
  const { files } = scanTree(pathOf(store, 'skills', digest));
  if (skillDigest(files) !== digest) return undefined;
  writeIndex(store, formatSkillIndex(files));
  return files;
}

function lostFiles(damage: readonly Damage[], files: readonly FileEntry[]): Set<string> {
  const lost = damage.filter(({ kind }) => kind === 'missing' || kind === 'changed').map(({ path }) => path);
  return new Set(lost.includes('') ? files.map(({ path }) => path) : lost);
}

function mendCopy(
  context: Context,
  copy: string,
  files: FileEntry[],
  damage: Damage[],
  sourceOf: (path: string) => string,
): void {
  const folders = ['', ...foldersOf(files)].map((folder) => join(copy, folder));
  for (const folder of folders) openFolder(context, folder);
  for (const { path, kind } of damage) {
    const isFolder = folders.includes(join(copy, path));
    if ((kind === 'extra' || kind === 'changed') && !isFolder) setAside(context, join(copy, path));
  }
  const lost = lostFiles(damage, files);
  for (const file of files) {
    const path = join(copy, file.path);
    if (lost.has(file.path) && !existsSync(path)) linkSync(sourceOf(file.path), path);
    chmodSync(path, fileMode(file));
  }
  for (const folder of folders) chmodSync(folder, FOLDER_MODE);
}

/** Makes `folder` a real, writable folder. A link in its place is never followed. */
function openFolder(context: Context, folder: string): void {
  if (!lstatIfExists(folder)?.isDirectory()) {
    setAside(context, folder);
    withWritable(dirname(folder), () => mkdirSync(folder));
  }
  chmodSync(folder, 0o755);
}

function withWritable(folder: string, action: () => void): void {
  const mode = (lstatIfExists(folder)?.mode ?? FOLDER_MODE) & 0o777;
  chmodSync(folder, 0o755);
  try {
    action();
  } finally {
    chmodSync(folder, mode);
  }
}
