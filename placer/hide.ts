// Our paths are hidden by a `core.excludesFile` for this worktree alone. `info/exclude` would apply to every worktree,
// and Gemini CLI refuses to read what it or `.gitignore` hides.

import { join } from 'node:path';
import type { Worktree } from '../resolver/repository.ts';
import type { Context } from '../support/context.ts';
import { SkillmountError, UNWRITABLE, unless } from '../support/error.ts';
import { readIfExists, removeIfEmpty, unlinkIfExists } from '../support/files.ts';
import { git } from '../support/git.ts';
import { makeRealFolder, replaceFile, TEMPORARY } from '../support/write.ts';
import {
  addInclude,
  OWN_CONFIG_FILES,
  ownConfig,
  readGitConfig,
  removeInclude,
  type Setting,
  userIgnoreFile,
} from './git-config.ts';
import { stateFolder } from './records.ts';

const OURS = '# Written by skillmount. It takes the place of your global ignore file, so a copy of that follows.\n';
const THEIRS = '# Your global ignore rules. Edit them in their own file.\n';
const AGAIN = "# skillmount's rules again, so that no negation above undoes them.\n";
const ADDED = '# Rules added below stay, but apply in this worktree only.\n';

export interface Hiding {
  worktree: Worktree;
  config: readonly Setting[];
  /** In somebody else's container, the rules that were carried forward are theirs, and stay. */
  guest: boolean;
}

/** A path that git would still offer to commit. */
export interface Exposure {
  path: string;
  /** The negation that un-ignores it, as `file:line: pattern`. Absent if no rule matches at all. */
  rule?: string;
}

/** Hides the paths in `all`, and asks git whether that worked for `paths`. */
export async function hide(
  context: Context,
  hiding: Hiding,
  paths: readonly string[],
  all: readonly string[],
): Promise<Exposure[]> {
  const { worktree, config } = hiding;
  const folder = stateFolder(worktree);
  makeRealFolder(folder);
  writeRules(context, hiding, all);
  for (const [name, content] of ownConfig(worktree, excludeFile(worktree))) replaceFile(join(folder, name), content);
  await addInclude(context, worktree, config);
  return findExposed(context, worktree, paths);
}

export function writeRules(context: Context, hiding: Hiding, paths: readonly string[]): void {
  const patterns = paths.map((path) => `/${path.replace(/[*?[\\ ]/g, '\\$&')}`);
  // A trailing slash matches only a real folder. So if a checkout puts one where the link was, its files show again.
  const rules = [`${TEMPORARY}*`, ...patterns.flatMap((pattern) => [pattern, `!${pattern}/`])];
  compose(context, hiding, Buffer.from(`${rules.join('\n')}\n`).toString('latin1'));
}

/** Copies the user's rules again, and leaves ours as they are. */
export function refreshRules(context: Context, hiding: Hiding): void {
  const [ours] = readSections(hiding.worktree);
  if (ours !== undefined) unless(UNWRITABLE, () => compose(context, hiding, ours));
}

/** Gives the user's own ignore file back to git. */
export async function unhide(context: Context, worktree: Worktree): Promise<void> {
  const added = readSections(worktree)[2]?.trim();
  await removeInclude(context, worktree, await readGitConfig(context, worktree.root));
  for (const name of [...OWN_CONFIG_FILES, 'exclude']) unlinkIfExists(join(stateFolder(worktree), name));
  removeIfEmpty(stateFolder(worktree));
  if (added)
    context.warn(
      `these ignore rules were added to skillmount's file, and no longer apply: ${added.split('\n').join(' ')}`,
    );
}

export async function findExposed(context: Context, { root }: Worktree, paths: readonly string[]): Promise<Exposure[]> {
  if (paths.length === 0) return [];
  const args = ['check-ignore', '--no-index', '--verbose', '--non-matching', '-z', '--stdin'];
  const { stdout } = await git(context, args, {
    cwd: root,
    input: paths.map((path) => `./${path}\0`).join(''),
    accept: [1],
  });
  const answers = stdout.toString().matchAll(/([^\0]*)\0([^\0]*)\0([^\0]*)\0\.\/([^\0]*)\0/g);
  return [...answers].flatMap(([, file, line, pattern = '', path = '']) => {
    if (pattern === '') return { path };
    return pattern.startsWith('!') ? { path, rule: `${file}:${line}: ${pattern}` } : [];
  });
}

export function exposureError({ path, rule }: Exposure): SkillmountError {
  return rule
    ? new SkillmountError(
        'conflict',
        `${path} cannot be hidden from git, because of the rule ${rule}`,
        `remove that rule, or add /${path} below it`,
      )
    : new SkillmountError(
        'conflict',
        `${path} is not hidden from git`,
        'run skillmount place; if that fails too, git config --show-origin core.excludesFile shows what outranks our setting',
      );
}

// Ignore files are bytes to git, so they pass through as latin1.
function compose(context: Context, { worktree, config, guest }: Hiding, ours: string): void {
  // `git config core.excludesFile` now names this file, so a user may well append to it.
  const [, carried = '', added = ''] = readSections(worktree);
  const theirs = guest ? carried : readUsersRules(userIgnoreFile(context, worktree, config));
  const again = /^!/m.test(theirs) ? AGAIN + ours.replace(/^!.*\n/gm, '') : '';
  const content = Buffer.from(OURS + ours + THEIRS + theirs + again + ADDED + added, 'latin1');
  makeRealFolder(stateFolder(worktree));
  replaceFile(excludeFile(worktree), content);
}

function readUsersRules(file: string | undefined): string {
  const rules = (file && unless(['EACCES', 'EISDIR'], () => readIfExists(file))?.toString('latin1')) ?? '';
  // git skips a byte-order mark only at the start of a file.
  return rules.replace(/^\xef\xbb\xbf/, '').replace(/[^\n]$/, '$&\n');
}

function readSections(worktree: Worktree): [ours?: string, theirs?: string, added?: string] {
  const [written = '', added] = readIfExists(excludeFile(worktree))?.toString('latin1').split(ADDED) ?? [];
  const [ours, theirs] = written.replace(OURS, '').split(THEIRS);
  return theirs === undefined ? [] : [ours, theirs.split(AGAIN)[0], added];
}

function excludeFile(worktree: Worktree): string {
  return join(stateFolder(worktree), 'exclude');
}
