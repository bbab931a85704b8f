// Making and removing a worktree's writable copies. A copy is deleted only if it holds nobody's work.

import { mkdtempSync, readFileSync, renameSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { isDigest, type SetEntry, setDigest } from '../../cache/digest.ts';
import { readSkillIndex } from '../../cache/layout.ts';
import { isLitter } from '../../cache/litter.ts';
import { scanInSteps } from '../../cache/scan.ts';
import { filesMatching } from '../../cache/verify.ts';
import { setPath } from '../../machine/mount/mount-point.ts';
import type { Worktree } from '../../resolver/repository.ts';
import type { Context } from '../../support/context.ts';
import {
  listIfExists,
  lstatIfExists,
  removeIfEmpty,
  removeInSteps,
  removeTree,
  unlinkIfExists,
} from '../../support/files.ts';
import { makeFolder } from '../../support/home.ts';
import { withMutex } from '../../support/mutex.ts';
import { paced, pause } from '../../support/pause.ts';
import { createFile, makeRealFolder, modeWithin, replaceFile, replaceLink } from '../../support/write.ts';
import { isOurLink } from '../links.ts';
import { shownCache } from '../placed-set.ts';
import { copyFile, readIfSound, readLink } from '../records/files.ts';
import { type CopiesFolder, listLeftCopies, type Writable, withinHome } from './folder.ts';

/** Holds, for each copy, a file with the digest that it was made from. No skill's name starts with a dot. */
export const ORIGINS = '.origins';
const INSTALLED = /(^|\/)(node_modules|\.venv)\//;

/** Leaves a copy of each writable skill, and a link to each other. A copy stays as it is while its pin does. */
export async function updateCopies(context: Context, { copies, names }: Writable, skills: readonly SetEntry[]) {
  const folder = copies.path;
  if (!lstatIfExists(copies.saves)) makeFolder(copies.saves, 0o755);
  for (const each of [folder, join(folder, ORIGINS)]) makeRealFolder(each);
  for (const name of listIfExists(folder)) {
    // A file that a skill has written beside its own folder is not ours, and stays.
    const isOurs = isOurLink(join(folder, name)) || originOf(folder, name);
    if (isOurs && !skills.some((skill) => skill.name === name)) await retire(context, copies, name);
  }
  const set = setPath(context, setDigest(skills));
  for (const { name, digest } of skills) {
    const [path, pinned] = [join(folder, name), join(set, name)];
    if (names.includes(name)) await makeCopy(context, copies, pinned, { name, digest });
    else if (readLink(path) !== pinned) {
      await retire(context, copies, name);
      replaceLink(path, pinned);
    }
  }
}

export async function clearCopies(context: Context, copies: CopiesFolder): Promise<void> {
  const folder = copies.path;
  for (const name of listIfExists(folder)) if (name !== ORIGINS) await retire(context, copies, name);
  removeTree(join(folder, ORIGINS));
  removeIfEmpty(folder);
}

export function clearLeftCopies(context: Context, worktree: Worktree, isNew: boolean): Promise<void> {
  return withCopiesMutex(context, worktree.commonDir, async () => {
    for (const copies of listLeftCopies(worktree, isNew)) await clearCopies(context, copies);
  });
}

/** Several worktrees, and `gc`, may come upon the same left copies at once, so they take turns. */
export function withCopiesMutex<T>(context: Context, commonDir: string, action: () => Promise<T>): Promise<T> {
  return withMutex(context, join(commonDir, 'skillmount-copies.mutex'), action);
}

/** Copies in the home are filed under the checkout's path, so they must follow it when it moves. */
export async function followMove(context: Context, worktree: Worktree): Promise<void> {
  const old = readIfSound(copyFile(worktree))?.worktree;
  // Where the old path is still a repository, this checkout is a copy of it, and starts afresh.
  if (!old || lstatIfExists(old.gitDir)) return;
  const [from, to] = [withinHome(context.home, old), withinHome(context.home, worktree)];
  if (!lstatIfExists(from.path)?.isDirectory()) return;
  if (lstatIfExists(to.path)?.isDirectory()) await clearCopies(context, to);
  makeFolder(to.saves, 0o755);
  renameSync(from.path, to.path);
  removeIfEmpty(from.saves);
}

async function makeCopy(context: Context, copies: CopiesFolder, pinned: string, { name, digest }: SetEntry) {
  const folder = copies.path;
  if (originOf(folder, name) === digest && lstatIfExists(join(folder, name))?.isDirectory()) return;
  const draft = join(folder, ORIGINS, '.draft');
  removeTree(draft);
  // A WebDAV mount makes modes up, so the index says which files are executable. A container may have no index.
  const files = readSkillIndex(await shownCache(context), digest) ?? (await paced(scanInSteps(pinned))).files;
  const mode = modeWithin(folder);
  for (const { path, executable } of files) {
    await pause();
    makeRealFolder(dirname(join(draft, path)));
    createFile(join(draft, path), readFileSync(join(pinned, path)), {
      mode: executable ? mode | ((mode & 0o444) >> 2) : mode,
    });
  }
  await retire(context, copies, name);
  replaceFile(join(folder, ORIGINS, name), digest);
  renameSync(draft, join(folder, name));
}

/** Takes away what has this name among the copies. If it has changed, or was never ours, it is saved elsewhere. */
export async function retire({ warn }: Context, copies: CopiesFolder, name: string): Promise<void> {
  const folder = copies.path;
  const path = join(folder, name);
  if (await holdsNoWork(copies, name)) await paced(removeInSteps(path));
  else if (lstatIfExists(path)) {
    const saved = join(mkdtempSync(join(copies.saves, 'skillmount-saved-')), name);
    renameSync(path, saved);
    const owner = copies.removed ? `the removed worktree ${copies.removed}` : 'this worktree';
    warn('skipped', `${owner}'s writable ${name} had changes, so it is saved as ${saved}`);
  }
  if (originOf(folder, name)) unlinkIfExists(join(folder, ORIGINS, name));
}

export async function holdsNoWork({ path: folder, removed }: CopiesFolder, name: string): Promise<boolean> {
  const [path, origin] = [join(folder, name), originOf(folder, name)];
  if (isOurLink(path) || (lstatIfExists(path) && isLitter(path))) return true;
  if (!origin || !isDigest(origin) || !lstatIfExists(path)?.isDirectory()) return false;
  const found = await paced(scanInSteps(path));
  // What was installed goes with a removed worktree, or each one would leave its packages behind for good.
  const counts = (file: string) => !removed || !INSTALLED.test(file);
  const files = found.files.filter((file) => counts(file.path));
  const isPin = filesMatching({ ...found, files }, origin) ?? filesMatching(found, origin);
  return !found.others.some(counts) && isPin !== undefined;
}

function originOf(folder: string, name: string): string | undefined {
  const file = join(folder, ORIGINS, name);
  const isSound = lstatIfExists(dirname(file))?.isDirectory() && lstatIfExists(file)?.isFile();
  return isSound ? readFileSync(file, 'utf8') : undefined;
}
