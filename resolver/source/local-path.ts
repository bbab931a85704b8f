// How a local path is spelt in the manifest, and where that spelling leads.
import { isAbsolute, posix, relative, resolve } from 'node:path';
import type { Context } from '../../support/context.ts';
import { expandTilde } from '../../support/env.ts';
import { isWithin, realPath, slashed } from '../../support/files.ts';
import { mainCheckout, type ProjectLocation, type Worktree } from '../repository.ts';

/** How the manifest spells a typed path. One that is relative, or inside the repository, starts from the root. */
export function storedPath(context: Context, worktree: Worktree, typed: string): string {
  const folder = realPath(resolve(context.cwd, expandTilde(typed, context.env)));
  const main = mainCheckout(worktree);
  if (folder === worktree.root) return '.';
  if (isWithin(worktree.root, folder)) return `./${slashed(relative(worktree.root, folder))}`;
  if (typed.startsWith('~')) return typed;
  // From the main checkout, so that it means one folder in every worktree.
  return isAbsolute(typed) || isWithin(main, folder) ? resolve(context.cwd, typed) : slashed(relative(main, folder));
}

/** Where a stored path leads. */
export function localFolder(context: Context, { root }: ProjectLocation, source: string): string {
  return resolve(root, expandTilde(source, context.env));
}

/** The folder of the user's repository that a stored path names, if it names one. */
export function ownFolder(source: string): string | undefined {
  const folder = posix.normalize(`${source}/`).slice(0, -1);
  return /^\.($|\/)/.test(source) && !/^\.\.($|\/)/.test(folder) ? folder : undefined;
}

/** Whether a pin is of such a folder. One with a commit is of another repository that lies there. */
export function isOwnFolder({ source, commit }: { source: string; commit?: string }): boolean {
  return !commit && ownFolder(source) !== undefined;
}
