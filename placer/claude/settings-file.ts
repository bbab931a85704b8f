// Claude Code's `settings.local.json`. It may hold secrets, and the agent may save it at any moment.
import { linkSync, lstatSync, mkdtempSync, renameSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import type { Worktree } from '../../resolver/repository.ts';
import { ignoring } from '../../support/error.ts';
import { lstatIfExists, readIfExists, unlinkIfExists } from '../../support/files.ts';
import { createFile, makeRealFolder, replaceFile, withTemporary } from '../../support/write.ts';
import { isInside } from '../links.ts';
import { stateFolder } from '../records/files.ts';

export const SETTINGS_FILE = 'settings.local.json';

/** A program that saves in place empties the file first, so a file that has just changed may be half written. */
const SETTLE_MS = 30;

/** The file as it was read at one moment. */
export interface Snapshot {
  path: string;
  /** Null if there was no file. */
  text: string | null;
  stamp: string;
}

/** Gives nothing if the file is a link. Its name comes from a record that a container can edit, so that is checked too. */
export function readSettings(worktree: Worktree, file: string): Snapshot | undefined {
  const path = join(worktree.root, file);
  if (basename(file) !== SETTINGS_FILE || !isInside(worktree, file)) return undefined;
  if (lstatIfExists(path)?.isFile() === false) return undefined;
  return { path, stamp: stampOf(path), text: readIfExists(path)?.toString() ?? null };
}

export function isBeingSaved({ path }: Snapshot): boolean {
  return Math.abs(Date.now() - (lstatIfExists(path)?.mtimeMs ?? 0)) < SETTLE_MS;
}

/** Replaces the file, or with null deletes it, unless somebody has saved it since it was read. Says whether it did. */
export function swapSettings({ path, text: before, stamp }: Snapshot, text: string | null): boolean {
  makeRealFolder(dirname(path));
  return withTemporary(path, (temporary) => {
    const mode = lstatIfExists(path)?.mode;
    if (text !== null) createFile(temporary, text, { mode: mode && mode & 0o777, flush: before !== null });
    // The check comes after the slow write, so that only one system call lies between it and the swap.
    if (stampOf(path) !== stamp) return false;
    if (text === null) unlinkIfExists(path);
    else if (before !== null) renameSync(temporary, path);
    else return ignoring(['EEXIST'], () => linkSync(temporary, path) === undefined) ?? false;
    return true;
  });
}

/** Keeps the user's settings as they are without our entries, in a file that only their owner can read. */
export function saveOriginal(worktree: Worktree, text: string | null): void {
  if (text === null) unlinkIfExists(originalFile(worktree));
  else replaceFile(originalFile(worktree), text, { mode: 0o600 });
}

export function readOriginal(worktree: Worktree): string | null {
  const file = originalFile(worktree);
  return (lstatIfExists(file)?.isFile() ? ignoring(['EACCES'], () => readIfExists(file)?.toString()) : null) ?? null;
}

/** Moves the saved settings to a folder that `unplace` does not remove, and gives their path. */
export function handOverOriginal(worktree: Worktree): string {
  const saved = join(mkdtempSync(join(worktree.gitDir, 'skillmount-saved-')), SETTINGS_FILE);
  renameSync(originalFile(worktree), saved);
  return saved;
}

function originalFile(worktree: Worktree): string {
  return join(stateFolder(worktree), 'original-settings');
}

function stampOf(path: string): string {
  const stats = lstatSync(path, { bigint: true, throwIfNoEntry: false });
  return stats ? `${stats.ino} ${stats.ctimeNs} ${stats.size}` : 'absent';
}
