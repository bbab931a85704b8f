import { chmodSync, cpSync, lstatSync, mkdirSync, readdirSync, renameSync } from 'node:fs';
import { dirname, join, relative } from 'node:path';
import type { Context } from '../support/context.ts';
import { hasCode, ignoring, MISSING } from '../support/error.ts';
import { isWithin, lstatIfExists, removeIfEmpty, removeTree, unlinkIfExists } from '../support/files.ts';
import { mapInSteps, type Steps } from '../support/pause.ts';
import { type Cache, cacheOf, FOLDER_MODE } from './layout.ts';
import { isBytecode } from './litter.ts';
import type { Damage } from './verify.ts';

/** Moves something out of the cache without deleting it: it may be somebody's edit. The caller holds the repair mutex. */
export function setAside(context: Context, path: string): void {
  const cache = cacheOf(context.home);
  const moved = moveAside(cache, path, relative(isWithin(cache.root, path) ? cache.root : cache.home, path));
  if (moved?.isFirst) context.warn('damaged', `${path} did not match its digest, and is now ${moved.target}`);
}

/**
 * Deletes the bytecode among the damage to `tree`. Python would run it in place of the pinned source, so it cannot stay,
 * and it is nobody's edit, so it is not set aside. The caller holds the repair mutex.
 */
export function* clearBytecode(tree: string, damage: readonly Damage[]): Steps {
  // A folder is listed before its files, and must go after them.
  yield* mapInSteps(damage.filter(({ bytecode }) => bytecode).reverse(), ({ path }) => {
    const target = join(tree, path);
    if (!lstatIfExists(target)) return;
    withWritable(dirname(target), () => (isBytecode(path) ? unlinkIfExists : removeIfEmpty)(target));
  });
}

/** Moves `path`, if it exists, to `name` in a folder under `set-aside`. Nothing that is there already is replaced. */
export function moveAside(cache: Cache, path: string, name: string): { target: string; isFirst: boolean } | undefined {
  const stats = ignoring(MISSING, () => lstatSync(path, { bigint: true }));
  if (!stats) return undefined;
  // The hard links to one file, however many sets have one, get one folder and one warning.
  let folder = join(cache.setAside, `${new Date().toISOString().slice(0, 10)}-${stats.ino}`);
  while (lstatIfExists(join(folder, name))) folder += '+';
  const isFirst = !lstatIfExists(folder);
  const target = join(folder, name);
  mkdirSync(dirname(target), { recursive: true });
  withWritable(dirname(path), () => move(path, target));
  return { target, isFirst };
}

/** A rename cannot leave its file system, or take a folder from an overlay's lower layer. Those go piece by piece. */
function move(from: string, to: string): void {
  const isFolder = lstatSync(from).isDirectory();
  if (isFolder) chmodSync(from, 0o755);
  try {
    renameSync(from, to);
  } catch (error) {
    if (!hasCode(error, 'EXDEV')) throw error;
    if (isFolder) {
      mkdirSync(to);
      for (const name of readdirSync(from)) move(join(from, name), join(to, name));
    } else {
      cpSync(from, to, { verbatimSymlinks: true });
    }
    removeTree(from);
  }
}

/** Makes `folder` a real, writable folder. A link in its place is never followed. */
export function openFolder(context: Context, folder: string): void {
  if (!lstatIfExists(folder)?.isDirectory()) {
    setAside(context, folder);
    withWritable(dirname(folder), () => mkdirSync(folder));
  }
  chmodSync(folder, 0o755);
}

function withWritable(folder: string, action: () => void): void {
  const mode = (lstatIfExists(folder)?.mode ?? FOLDER_MODE) & 0o7777;
  chmodSync(folder, mode | 0o700);
  try {
    action();
  } finally {
    chmodSync(folder, mode);
  }
}
