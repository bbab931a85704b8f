import { chmodSync, mkdirSync, renameSync } from 'node:fs';
import { dirname, join, relative } from 'node:path';
import type { Context } from '../support/context.ts';
import { lstatIfExists } from '../support/files.ts';
import { FOLDER_MODE, storeOf } from './store.ts';

/** Moves something out of the store without deleting it: it may be somebody's edit. The caller holds the repair mutex. */
export function setAside(context: Context, path: string): void {
  const stats = lstatIfExists(path);
  if (!stats) return;
  const store = storeOf(context.home);
  // The hard links to one file, however many sets have one, get one folder and one warning.
  const folder = join(store.setAside, `${new Date().toISOString().slice(0, 10)}-${stats.ino}`);
  const isNew = !lstatIfExists(folder);
  const target = join(folder, relative(store.root, path));
  mkdirSync(dirname(target), { recursive: true });
  if (stats.isDirectory()) chmodSync(path, 0o755);
  withWritable(dirname(path), () => renameSync(path, target));
  if (isNew) context.warn(`${path} did not match its digest, and is now ${target}`);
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
  const mode = (lstatIfExists(folder)?.mode ?? FOLDER_MODE) & 0o777;
  chmodSync(folder, 0o755);
  try {
    action();
  } finally {
    chmodSync(folder, mode);
  }
}
