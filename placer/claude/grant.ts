// Claude Code refuses to read a file behind a link that leaves the worktree, unless its settings name the folder that
// the link resolves to. That is under the mount point when something is mounted, and in the cache otherwise.

import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { type Digest, sha256 } from '../../cache/digest.ts';
import { cacheOf } from '../../cache/layout.ts';
import type { Worktree } from '../../resolver/repository.ts';
import type { Context } from '../../support/context.ts';
import { SkillmountError } from '../../support/error.ts';
import { realPath } from '../../support/files.ts';
import { listTracked } from '../links.ts';
import type { Access, Grant } from '../records/format.ts';
import { entriesFor, findOurs } from './entries.ts';
import {
  handOverOriginal,
  isBeingSaved,
  readOriginal,
  readSettings,
  saveOriginal,
  swapSettings,
} from './settings-file.ts';

const editor = () => import('./edit.ts');

/** After this many waits for a file that keeps changing, only the check just before the rename protects a save. */
const MOST_WAITS = 20;

export function foldersToGrant(home: string, mountPoint: string, set: Digest): string[] {
  const [mounted, cached] = [realPath(mountPoint), realPath(cacheOf(home).root)];
  return [...new Set([join(mounted, 'sets', set), join(cached, 'sets', set), realPath(join(mounted, 'sets', set))])];
}

/**
 * Makes the file give this access in place of the `earlier` grants, or with no folders takes those out. Gives nothing, and
 * changes nothing, if the file is a link or is malformed.
 */
export async function writeGrant(
  { signal, timeout }: Context,
  worktree: Worktree,
  asked: Omit<Grant, 'written'>,
  earlier: readonly Grant[],
): Promise<Grant | undefined> {
  const { file, folders } = asked;
  const ours = earlier.filter((grant) => grant.file === file);
  for (let attempt = 0, deadline = Date.now() + timeout; Date.now() < deadline; attempt++) {
    const snapshot = readSettings(worktree, file);
    if (!snapshot) return undefined;
    const grantIn = (text: string | null) => ({ ...asked, written: sha256(text ?? '') });
    const unchanged = grantIn(snapshot.text);
    if (ours.some((grant) => grant.written === unchanged.written && isSameAccess(grant, asked))) return unchanged;

    const edit = await planEdit(snapshot.text, asked, ours, readOriginal(worktree));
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

/** Takes our entries out of `file`. git overwrites an ignored file without asking, so a checkout may have replaced it. */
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

export async function isGranted(worktree: Worktree, grant: Grant): Promise<boolean> {
  const text = readSettings(worktree, grant.file)?.text ?? null;
  return sha256(text ?? '') === grant.written || holds(text, grant);
}

export function isSameAccess(first: Access, second: Access): boolean {
  return JSON.stringify(entriesFor(first)) === JSON.stringify(entriesFor(second));
}

/** Gives the user's own settings and what the file should hold, or nothing if the text is malformed. */
async function planEdit(current: string | null, access: Access, earlier: Grant[], saved: string | null) {
  const original = await withoutGrants(current, earlier, saved);
  if (original === undefined) return undefined;
  // The agent may have saved the file in its own format, and kept our entries.
  const isRight =
    earlier.length > 0 && earlier.every((grant) => isSameAccess(grant, access)) && (await holds(current, access));
  const text = isRight ? current : await withGrant(original, access);
  return text === undefined ? undefined : { original, text };
}

async function holds(text: string | null, access: Access): Promise<boolean> {
  return Boolean(text) && (await withGrant(text, access)) === text;
}

/** Gives nothing if the text is malformed. */
async function withGrant(text: string | null, access: Access): Promise<string | null | undefined> {
  if (access.folders.length === 0) return text;
  if (text?.trim()) return (await editor()).addEntries(text, entriesFor(access));
  return `${JSON.stringify(entriesFor(access), null, 2)}\n`;
}

/** The user's own settings: the very bytes that we saved, if they have not changed since. Nothing if malformed. */
async function withoutGrants(
  text: string | null,
  grants: readonly Grant[],
  saved: string | null,
): Promise<string | null | undefined> {
  for (const grant of grants) if ((await withGrant(saved, grant)) === text) return saved;
  if (!text?.trim()) return text;
  const ours = findOurs(text, grants);
  return ours.size > 0 ? (await editor()).removeEntries(text, ours, saved) : text;
}
