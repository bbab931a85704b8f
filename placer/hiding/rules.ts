// Which ignore files hide a placement, and with which rules.
//
// Beside the skills folder goes an untracked `.gitignore` that hides itself. It acts in one worktree alone, and leaves
// the user's own ignore rules as they are. Each link gets a pair of rules, `/skills` and `!/skills/`, which together
// match a link but never a real folder. So committed skills still show, and Gemini CLI, which refuses to read what git
// ignores, reads through the link. Tailwind follows the link and takes it for a folder too, and then crashes
// `next build`. It is kept out by a `.ignore`, which git and Gemini CLI do not read.

import { posix } from 'node:path';
import { TEMPORARY } from '../../support/write.ts';
import type { Ignores, Link } from '../records/format.ts';

/** Stands for the repository's `info/exclude`, which all worktrees share. It takes the rules that no `.gitignore` can. */
export const EXCLUDE = 'info/exclude';

/** Every ignore file that {@link planIgnores} may choose for paths in these folders. */
export function candidateFiles(folders: readonly string[]): string[] {
  return folders.flatMap((folder) => [posix.join(folder, '.gitignore'), ...dotIgnoresAbove(folder)]);
}

/** The rules that hide these links and files. `isFree` says whether an ignore file of that name may be written. */
export function planIgnores(
  links: readonly Link[],
  files: readonly string[],
  isFree: (file: string) => boolean,
): Ignores {
  const ignores = new Map<string, Set<string>>();
  const add = (file: string, ...rules: string[]) => {
    const all = ignores.get(file) ?? new Set();
    for (const rule of rules) all.add(rule);
    ignores.set(file, all);
  };
  const hideFromGit = (folder: string, path: string, isLink = false) => {
    const own = posix.join(folder, '.gitignore');
    // The root's .gitignore is never ours, because the project will want that name sooner or later.
    const [file, from] = folder !== '.' && isFree(own) ? [own, folder] : [EXCLUDE, '.'];
    if (file === own) add(file, '/.gitignore');
    add(file, `${TEMPORARY}*`, ...(isLink ? pairFor(patternOf(from, path)) : [patternOf(from, path)]));
  };

  for (const link of links) {
    const folder = posix.dirname(skillsFolderOf(link));
    const dotIgnore = dotIgnoresAbove(folder).find(isFree);
    if (dotIgnore) {
      hideFromGit(posix.dirname(dotIgnore), dotIgnore);
      add(dotIgnore, patternOf(posix.dirname(dotIgnore), link.path));
    }
    hideFromGit(folder, link.path, true);
  }
  for (const file of files) hideFromGit(posix.dirname(file), file);
  return Object.fromEntries(Array.from(ignores, ([file, rules]) => [file, [...rules]]));
}

/** The rule that matches `path` alone, in an ignore file that lies in `folder`. */
export function patternOf(folder: string, path: string): string {
  return `/${(folder === '.' ? path : path.slice(folder.length + 1)).replace(/[*?[\\ ]/g, '\\$&')}`;
}

/**
 * libgit2 takes a link to a folder for a folder too, and would offer to commit it. But it drops a negation that repeats
 * no earlier rule letter for letter. So the first rule escapes one letter, of those that mean nothing in a RegExp.
 */
function pairFor(pattern: string): string[] {
  return [pattern.replace(/(?<!\\)[aeiklmo]/, '\\$&'), `!${pattern}/`];
}

/** A link to a whole set is the skills folder itself. A link to one skill lies in it. */
function skillsFolderOf({ path, target }: Link): string {
  return /[/\\]sets[/\\][0-9a-f]{64}$/.test(target) ? path : posix.dirname(path);
}

/** Lists the nearest first. A `.ignore` outranks every `.gitignore`, however far above it lies. */
function dotIgnoresAbove(folder: string): string[] {
  return [posix.join(folder, '.ignore'), ...(folder === '.' ? [] : dotIgnoresAbove(posix.dirname(folder)))];
}
