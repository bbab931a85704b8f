// Writes and removes our rules. The files are written in an order that keeps each one hidden if the process is killed.

import { linkSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import type { Worktree } from '../../resolver/repository.ts';
import type { Context } from '../../support/context.ts';
import { ignoring } from '../../support/error.ts';
import { lstatIfExists, unlinkIfExists } from '../../support/files.ts';
import { createFile, makeRealFolder, modeWithin, replaceFile, withTemporary } from '../../support/write.ts';
import { isInside, listTracked } from '../links.ts';
import { stateFolder } from '../records/files.ts';
import type { Ignores } from '../records/format.ts';
import { readIgnoreFile, rulesIn, withMoreRules, withRules } from './block.ts';
import { editExcludes, pruneExcludes } from './exclude.ts';
import { EXCLUDE } from './rules.ts';

/** Whether we may keep an ignore file here: git does not track it, and it is absent, empty or ours. */
export function isFree({ root }: Worktree, file: string, tracked: readonly string[]): boolean {
  const text = tracked.includes(file) ? undefined : readIgnoreFile(join(root, file));
  return text !== undefined && (text === '' || rulesIn(text) !== undefined);
}

/** Adds these rules to those that are there. The caller has recorded them, and has checked that the files are free. */
export async function hide(context: Context, worktree: Worktree, ignores: Ignores): Promise<void> {
  if (ignores[EXCLUDE]) await editExcludes(context, worktree, (text) => withMoreRules(text, ignores[EXCLUDE]));
  for (const file of filesOf(worktree, ignores)) {
    const text = readIgnoreFile(join(worktree.root, file)) ?? '';
    writeIgnoreFile(worktree, file, withMoreRules(text, ignores[file]));
  }
}

/** Leaves only the `kept` rules in the files of `owned`. */
export async function unhide(context: Context, worktree: Worktree, owned: Ignores, kept: Ignores): Promise<void> {
  const changes = filesOf(worktree, owned).flatMap((file) => {
    const text = readIgnoreFile(join(worktree.root, file)) ?? '';
    const rules = rulesIn(text);
    return rules && String(rules) !== String(kept[file]) ? { file, text: withRules(text, kept[file] ?? []) } : [];
  });
  // Somebody may have committed one of our files, and from then on it is theirs.
  const dropped = changes.flatMap(({ file }) => (kept[file] ? [] : file));
  const tracked = await listTracked(context, worktree, dropped);
  for (const { file, text } of changes.reverse()) if (!tracked.includes(file)) writeIgnoreFile(worktree, file, text);
  const stays = new Set(kept[EXCLUDE]);
  if (owned[EXCLUDE]?.some((rule) => !stays.has(rule))) await pruneExcludes(context, worktree, [...stays]);
}

/** Lists each `.gitignore` before the `.ignore` files that it hides. A container can edit the names, so they are checked. */
function filesOf(worktree: Worktree, ignores: Ignores): string[] {
  const files = Object.keys(ignores).filter((file) => isInside(worktree, file));
  return ['.gitignore', '.ignore'].flatMap((name) => files.filter((file) => basename(file) === name));
}

function writeIgnoreFile(worktree: Worktree, file: string, text: string): void {
  const path = join(worktree.root, file);
  const bytes = Buffer.from(text, 'latin1');
  if (text === '') unlinkIfExists(path);
  else if (lstatIfExists(path)) replaceFile(path, bytes);
  else createHidden(worktree, path, bytes);
}

/** Nothing hides a temporary file in this folder yet, so it waits in the git folder, if that is on the same disk. */
function createHidden(worktree: Worktree, path: string, bytes: Buffer): void {
  makeRealFolder(dirname(path));
  const mode = modeWithin(dirname(path));
  withTemporary(join(stateFolder(worktree), 'ignore'), (temporary) => {
    createFile(temporary, bytes, { mode });
    ignoring(['EXDEV', 'EPERM', 'ENOTSUP'], () => linkSync(temporary, path));
  });
  if (!lstatIfExists(path)) createFile(path, bytes, { mode });
}
