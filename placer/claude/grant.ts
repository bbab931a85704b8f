// Claude Code refuses to read a file behind a link that leaves the worktree, unless its settings name the folder that
// the link resolves to. That is under the mount point when something is mounted, and in the cache otherwise.

import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Digest } from '../../cache/digest.ts';
import { sha256 } from '../../cache/digest.ts';
import { cacheOf } from '../../cache/layout.ts';
import type { Worktree } from '../../resolver/repository.ts';
import type { Context } from '../../support/context.ts';
import { SkillmountError } from '../../support/error.ts';
import { realPath } from '../../support/files.ts';
import { asRulePath } from '../../support/platform.ts';
import { listTracked } from '../links.ts';
import type { Grant } from '../records/owned.ts';
import {
  handOverOriginal,
  isBeingSaved,
  readOriginal,
  readSettings,
  saveOriginal,
  swapSettings,
} from './settings-file.ts';

const editor = () => import('./edit.ts');

/** How often to wait for a file that keeps changing, before the check at the swap is relied on alone. */
const MOST_WAITS = 20;

export function foldersToGrant(home: string, mountPoint: string, set: Digest): string[] {
  const [mounted, stored] = [realPath(mountPoint), realPath(cacheOf(home).root)];
  return [...new Set([join(mounted, 'sets', set), join(stored, 'sets', set), realPath(join(mounted, 'sets', set))])];
}

/**
 * Makes `file` grant `folders` in place of the `earlier` grants, or with no folders takes those out. Gives nothing, and
 * changes nothing, if the file is a link or is malformed.
 */
export async function writeGrant(
  { signal, timeout }: Context,
  worktree: Worktree,
  { file, folders }: Pick<Grant, 'file' | 'folders'>,
  earlier: readonly Grant[],
): Promise<Grant | undefined> {
  const ours = earlier.filter((grant) => grant.file === file);
  for (let attempt = 0, deadline = Date.now() + timeout; Date.now() < deadline; attempt++) {
    const snapshot = readSettings(worktree, file);
    if (!snapshot) return undefined;
    const grantIn = (text: string | null) => ({ file, folders, written: sha256(text ?? '') });
    const unchanged = grantIn(snapshot.text);
    if (ours.some((grant) => grant.written === unchanged.written && isFor(grant, folders))) return unchanged;

    const edit = await planEdit(snapshot.text, folders, ours, readOriginal(worktree));
    const needsNoWrite = edit?.text === snapshot.text;
    if (needsNoWrite || attempt >= MOST_WAITS || !isBeingSaved(snapshot)) {
      if (!edit) return undefined;
      if (folders.length > 0) saveOriginal(worktree, edit.original);
      if (needsNoWrite || swapSettings(snapshot, edit.text)) return grantIn(edit.text);
    }
    await sleep(Math.random() * 30, undefined, { signal });
  }
  throw new SkillmountError('conflict', `${file} keeps changing`, 'stop what writes it, then run the command again');
}

/** Takes our entries out of `file`. git overwrites an ignored file without asking, so a checkout may have lost it. */
export async function removeGrant(
  context: Context,
  worktree: Worktree,
  file: string,
  earlier: readonly Grant[],
): Promise<void> {
  const isInPlace = await Promise.all(earlier.map((grant) => isGranted(worktree, grant)));
  const mayBeLost = !isInPlace.includes(true) && readOriginal(worktree) && readSettings(worktree, file);
  if (mayBeLost && (await listTracked(context, worktree, [file])).length > 0) {
    const saved = handOverOriginal(worktree);
    return context.warn('agent', `a checkout has replaced your ${file} with a tracked one; yours is saved as ${saved}`);
  }
  await writeGrant(context, worktree, { file, folders: [] }, earlier);
}

export async function isGranted(worktree: Worktree, { file, folders, written }: Grant): Promise<boolean> {
  const text = readSettings(worktree, file)?.text ?? null;
  return sha256(text ?? '') === written || holds(text, folders);
}

/** The user's own settings, and what the file should hold. Nothing if the text is malformed. */
async function planEdit(current: string | null, folders: string[], earlier: Grant[], saved: string | null) {
  const original = await withoutGrants(current, earlier, saved);
  if (original === undefined) return undefined;
  // The agent has saved the file since, and kept our entries.
  const isRight =
    earlier.length > 0 && earlier.every((grant) => isFor(grant, folders)) && (await holds(current, folders));
  const text = isRight ? current : await withGrant(original, folders);
  return text === undefined ? undefined : { original, text };
}

async function holds(text: string | null, folders: readonly string[]): Promise<boolean> {
  return Boolean(text) && (await withGrant(text, folders)) === text;
}

function isFor(grant: Grant, folders: readonly string[]): boolean {
  return String(grant.folders) === String(folders);
}

/** Nothing if the text is malformed. */
async function withGrant(text: string | null, folders: readonly string[]): Promise<string | null | undefined> {
  if (folders.length === 0) return text;
  if (text?.trim()) return (await editor()).addEntries(text, entriesFor(folders));
  return `${JSON.stringify({ permissions: entriesFor(folders) }, null, 2)}\n`;
}

/** The user's own settings. If they have not changed since we saved them, those very bytes. Nothing if malformed. */
async function withoutGrants(
  text: string | null,
  grants: readonly Grant[],
  saved: string | null,
): Promise<string | null | undefined> {
  for (const { folders } of grants) if ((await withGrant(saved, folders)) === text) return saved;
  if (!text?.trim()) return text;
  const folders = [...grants.flatMap((grant) => grant.folders), ...foldersGrantedIn(text)];
  return folders.length > 0 ? (await editor()).removeEntries(text, entriesFor(folders), saved) : text;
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
