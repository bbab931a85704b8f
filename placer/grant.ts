// Claude Code refuses to read a file behind a link that leaves the worktree, unless its settings name the folder that
// the link resolves to. That is under the mount point when something is mounted, and in the store otherwise.

import { mkdtempSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { sha256 } from '../cache/digest.ts';
import { storeOf } from '../cache/store.ts';
import type { Worktree } from '../resolver/repository.ts';
import type { Context } from '../support/context.ts';
import { hasRealParent, isWithin, lstatIfExists, readIfExists, realPath, unlinkIfExists } from '../support/files.ts';
import { asRulePath } from '../support/platform.ts';
import { createFile, makeRealFolder, replaceFile } from '../support/write.ts';
import { listTracked } from './links.ts';

export const SETTINGS_FILE = 'settings.local.json';

export interface Grant {
  /** From the worktree's root. */
  file: string;
  folders: string[];
  /** The file without the grant, or null if there was none. */
  original: string | null;
  /** The hash of the file with it. While that holds, taking the grant out gives back the very bytes. */
  written: string;
}

/** A settings file's new content. Null deletes it. */
export interface SettingsChange {
  file: string;
  content: string | null;
  grant?: Grant;
}

export function foldersToGrant(home: string, mountPoint: string, set: string): string[] {
  const [mounted, stored] = [realPath(mountPoint), realPath(storeOf(home).root)];
  return [...new Set([join(mounted, 'sets', set), join(stored, 'sets', set), realPath(join(mounted, 'sets', set))])];
}

/** What `file` must hold for `folders` to replace the `earlier` grants. Nothing if it is a link, or is malformed. */
export async function planGrant(
  worktree: Worktree,
  file: string,
  folders: string[],
  earlier: readonly Grant[],
): Promise<SettingsChange | undefined> {
  const path = join(worktree.root, file);
  if (!isSettingsFile(worktree, file)) return undefined;
  if (lstatIfExists(path)?.isFile() === false || !hasRealParent(path)) return undefined;
  const current = readIfExists(path)?.toString() ?? null;
  const ours = earlier.filter((grant) => grant.file === file);
  const standing = current === null ? undefined : ours.find(({ written }) => written === sha256(current));
  if (standing && String(standing.folders) === String(folders)) return { file, content: current, grant: standing };

  const editor = () => import('./claude-settings.ts');
  let original: string | null | undefined = standing ? standing.original : current;
  for (const grant of standing ? [] : ours) {
    if (original) original = (await editor()).removeEntries(original, entriesFor(grant.folders), grant.original);
  }
  const copied = original && folders.length > 0 ? foldersGrantedIn(original) : [];
  if (original && copied.length > 0) original = (await editor()).removeEntries(original, entriesFor(copied), null);
  if (original === undefined) return undefined;
  if (folders.length === 0) return { file, content: original };
  const entries = entriesFor(folders);
  const content = original?.trim()
    ? (await editor()).addEntries(original, entries)
    : `${JSON.stringify({ permissions: entries }, null, 2)}\n`;
  return content === undefined
    ? undefined
    : { file, content, grant: { file, folders, original, written: sha256(content) } };
}

export function applySettings({ root }: Worktree, { file, content }: SettingsChange): void {
  const path = join(root, file);
  if (content === null) {
    unlinkIfExists(path);
    return;
  }
  makeRealFolder(dirname(path));
  // One that was there may hold the user's own settings.
  replaceFile(path, content, { flush: lstatIfExists(path) !== undefined });
}

/** git overwrites an ignored file without asking. If a checkout has done that to the user's settings, saves them. */
export async function rescueIfOverwritten(
  context: Context,
  worktree: Worktree,
  file: string,
  grants: readonly Grant[],
): Promise<boolean> {
  const grant = grants.find((one) => one.file === file);
  if (!grant?.original || !isSettingsFile(worktree, file) || (await isGranted(worktree, grant))) return false;
  if ((await listTracked(context, worktree, [file])).length === 0) return false;
  const saved = join(mkdtempSync(join(worktree.gitDir, 'skillmount-saved-')), SETTINGS_FILE);
  createFile(saved, grant.original, { mode: 0o600 });
  context.warn(`a checkout has replaced your ${file} with a tracked one; yours is saved as ${saved}`);
  return true;
}

export async function isGranted({ root }: Worktree, { file, folders, written }: Grant): Promise<boolean> {
  const current = readIfExists(join(root, file))?.toString();
  if (!current) return false;
  return (
    sha256(current) === written ||
    (await import('./claude-settings.ts')).addEntries(current, entriesFor(folders)) === current
  );
}

/** A record's copy can be written from inside a container, so the file that it names is not taken on trust. */
function isSettingsFile({ root }: Worktree, file: string): boolean {
  return isWithin(root, join(root, file)) && basename(file) === SETTINGS_FILE;
}

/** Tools that make worktrees often copy the settings, and with them the grant of another placement. */
function foldersGrantedIn(text: string): string[] {
  const sets = Array.from(text.match(/"[^"]*\/sets\/[0-9a-f]{64}"/g) ?? [], (quoted) => quoted.slice(1, -1));
  return sets.filter((folder) => text.includes(JSON.stringify(entriesFor([folder]).deny?.[0])));
}

/** The grant would allow edits too, so it comes with a rule against them. A rule's absolute path starts with `//`. */
function entriesFor(folders: readonly string[]): Record<string, string[]> {
  return { additionalDirectories: [...folders], deny: folders.map((folder) => `Edit(/${asRulePath(folder)}/**)`) };
}
