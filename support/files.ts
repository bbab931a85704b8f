import {
  accessSync,
  chmodSync,
  closeSync,
  constants,
  fstatSync,
  lstatSync,
  openSync,
  readdirSync,
  readFileSync,
  readSync,
  realpathSync,
  rmdirSync,
  type Stats,
  unlinkSync,
} from 'node:fs';
import { basename, dirname, isAbsolute, join, relative, sep } from 'node:path';
import { ignoring, MISSING, UNWRITABLE } from './error.ts';
import { atOnce, type Steps } from './pause.ts';

// Node takes twenty times as long to build an error as to look first, and a placement meets dozens of missing files.

export function readIfExists(file: string): Buffer | undefined {
  return lstatIfExists(file) && ignoring(MISSING, () => readFileSync(file));
}

export function listIfExists(folder: string): string[] {
  return (lstatIfExists(folder) && ignoring(MISSING, () => readdirSync(folder))) ?? [];
}

/** As {@link listIfExists}, with the whole path of each entry. */
export function listPaths(folder: string): string[] {
  return listIfExists(folder).map((name) => join(folder, name));
}

export function lstatIfExists(path: string): Stats | undefined {
  return ignoring(MISSING, () => lstatSync(path, { throwIfNoEntry: false }));
}

export function isWritable(path: string): boolean {
  return ignoring([...MISSING, ...UNWRITABLE], () => accessSync(path, constants.W_OK) === undefined) ?? false;
}

export function unlinkIfExists(path: string): void {
  if (lstatIfExists(path)) ignoring(MISSING, () => unlinkSync(path));
}

export function removeIfEmpty(folder: string): void {
  ignoring([...MISSING, 'ENOTEMPTY', 'EEXIST'], () => rmdirSync(folder));
}

/** The real path of `path`, of which the last parts need not exist yet. */
export function realPath(path: string): string {
  return ignoring(MISSING, () => realpathSync.native(path)) ?? join(realPath(dirname(path)), basename(path));
}

/** Whether the way to `path` passes no link. */
export function hasRealParent(path: string): boolean {
  return realPath(dirname(path)) === dirname(path);
}

/** Whether `path` is `folder` or lies below it, going by the names alone. */
export function isWithin(folder: string, path: string): boolean {
  const route = relative(folder, path);
  return route !== '..' && !route.startsWith(`..${sep}`) && !isAbsolute(route);
}

/** A relative path with forward slashes, as git and our files spell it. */
export function slashed(path: string): string {
  return path.replaceAll(sep, '/');
}

/** Removes a small tree. A tree that may hold skills needs `paced(removeInSteps(path))`. */
export function removeTree(path: string): void {
  atOnce(removeInSteps(path));
}

/** Removes a tree although its folders are read-only. Never follows a link. */
export function* removeInSteps(path: string): Steps {
  const stats = lstatIfExists(path);
  // Anything that appears at the path after this check belongs to somebody else, and stays.
  if (!stats) return;
  if (!stats.isDirectory()) {
    unlinkIfExists(path);
    return;
  }
  if ((stats.mode & 0o700) !== 0o700) chmodSync(path, 0o700);
  for (const entry of readdirSync(path, { withFileTypes: true })) {
    if (entry.isDirectory()) yield* removeInSteps(join(path, entry.name));
    else unlinkSync(join(path, entry.name));
    yield;
  }
  rmdirSync(path);
}

const CHUNK_BYTES = 256 * 1024;

/** A file's content in pieces that the caller may keep. */
export function* readChunks(file: string): Generator<Buffer> {
  const fd = openSync(file, 'r');
  try {
    // Large buffers cost more to collect than to fill, so each fits what is left, plus a byte that detects the end.
    for (let left = fstatSync(fd).size; ; ) {
      const chunk = Buffer.allocUnsafe(left < 0 ? CHUNK_BYTES : Math.min(left + 1, CHUNK_BYTES));
      const length = readSync(fd, chunk);
      if (length > 0) yield chunk.subarray(0, length);
      if (length < chunk.length) return;
      left -= length;
    }
  } finally {
    closeSync(fd);
  }
}
