// Moves a repository on from the hiding of 0.1.0, which gave each worktree an `includeIf` in the git config, and through
// it a `core.excludesFile` with a copy of the user's global rules. Every step can be done again, and the includes go
// last, so a migration that is killed is found and finished by the next command.

import { existsSync } from 'node:fs';
import { join, posix } from 'node:path';
import { reopenWorktree, type Worktree } from '../../resolver/repository.ts';
import type { Context } from '../../support/context.ts';
import { SkillmountError } from '../../support/error.ts';
import { isWritable, lstatIfExists, readIfExists, removeIfEmpty, unlinkIfExists } from '../../support/files.ts';
import { git, gitFailure } from '../../support/git.ts';
import { withMutex } from '../../support/mutex.ts';
import { mapParallel } from '../../support/parallel.ts';
import { appended } from '../../support/text.ts';
import { waitUntil } from '../../support/wait.ts';
import { saveOriginal } from '../claude/settings-file.ts';
import { isInside, listTracked } from '../links.ts';
import {
  type Previous,
  readLink,
  readRecord,
  stateFolder,
  withWorktreeMutex,
  worktreesOf,
  writeRecord,
} from '../records/files.ts';
import type { Grant } from '../records/format.ts';
import { readIgnoreFile } from './block.ts';
import { editExcludes } from './exclude.ts';
import { hide, isFree } from './hide.ts';
import { candidateFiles, planIgnores } from './rules.ts';

/** Each file names the next, so removing them in this order never leaves git with the name of a missing file. */
const OLD_FILES = ['config', 'unmoved.config', 'exclude'];
const OUR_INCLUDE = '^(worktrees/[^/]+/)?skillmount/config$';
const ADDED = /^# Rules added below stay, but apply in this worktree only\.\r?\n/m;

export async function migrateRepository(context: Context, repository: Worktree): Promise<void> {
  await withMutex(context, join(repository.commonDir, 'skillmount-migrate.mutex'), async () => {
    const worktrees = worktreesOf(repository);
    await mapParallel(worktrees, (worktree) => migrateWorktree(context, worktree));
    for (const { gitDir } of worktrees) await removeIncludes(context, join(gitDir, 'config.worktree'));
    await removeIncludes(context, join(repository.commonDir, 'config'));
  });
}

async function migrateWorktree(context: Context, worktree: Worktree): Promise<void> {
  const folder = stateFolder(worktree);
  if (!lstatIfExists(folder)?.isDirectory() || !OLD_FILES.some((name) => existsSync(join(folder, name)))) return;
  await withWorktreeMutex(context, worktree, async () => {
    const previous = readRecord(context, worktree);
    if (previous) await hideAnew(context, previous);
    await keepAddedRules(context, worktree);
    for (const name of OLD_FILES) unlinkIfExists(join(folder, name));
    removeIfEmpty(folder);
  });
}

async function hideAnew(context: Context, { record, guest }: Previous): Promise<void> {
  const { worktree, owned } = record;
  // A worktree that has moved, or lies outside this container, can only be hidden through the git folder.
  const isHere =
    isWritable(worktree.root) && (await reopenWorktree(context, worktree.root))?.gitDir === worktree.gitDir;
  const links = owned.links.flatMap((path) => {
    const target = readLink(join(worktree.root, path)) ?? record.links.find((link) => link.path === path)?.target;
    return target && isInside(worktree, path) ? { path, target } : [];
  });
  const files = owned.grants.map(({ file }) => file).filter((file) => isInside(worktree, file));
  const folders = [...links.map(({ path }) => path), ...files].map((path) => posix.dirname(path));
  const candidates = candidateFiles([...new Set([...folders, ...folders.map((folder) => posix.dirname(folder))])]);
  const tracked = isHere ? await listTracked(context, worktree, candidates) : [];
  const ignores = planIgnores(links, files, (file) => isHere && isFree(worktree, file, tracked));

  // The record held the user's settings, where others could read them.
  const grants = owned.grants.map(({ original, ...grant }: Grant & { original?: string | null }) => {
    if (original) saveOriginal(worktree, original);
    return grant;
  });
  const copyOnly = guest || !isHere || record.home !== context.home;
  writeRecord(context, { ...record, owned: { ...owned, grants, ignores } }, copyOnly);
  await hide(context, worktree, ignores);
}

/** `git config core.excludesFile` named our file, so users and tools appended to it. */
async function keepAddedRules(context: Context, worktree: Worktree): Promise<void> {
  const added = readIgnoreFile(join(stateFolder(worktree), 'exclude'))?.split(ADDED)[1] ?? '';
  if (added.trim() === '') return;
  const lines = appended(`# Your own rules, from the ignore file that skillmount used to keep:\n${added}`, '\n');
  const isKept = await editExcludes(context, worktree, (text) => (text.includes(lines) ? text : appended(text, lines)));
  const [target, rules] = [join(worktree.commonDir, 'info/exclude'), added.trim().split(/\r?\n/).join(' ')];
  if (isKept)
    return context.warn('migrated', `moved the ignore rules that you added in ${worktree.root} to ${target}: ${rules}`);
  throw new SkillmountError(
    'conflict',
    `the ignore rules that you added cannot be moved to ${target}, which is a link: ${rules}`,
    `move them there yourself from the end of ${join(stateFolder(worktree), 'exclude')}, then run the command again`,
  );
}

async function removeIncludes(context: Context, file: string): Promise<void> {
  if (!readIfExists(file)?.includes('skillmount/config')) return;
  // Run outside the repository, git reads no includes. It is detached, so that it finishes and unlocks if we are killed.
  const config = (...args: string[]) =>
    git(context, ['config', '--file', file, ...args], { cwd: '/', accept: 'any', detached: true });
  const { stdout } = await config('-z', '--name-only', '--get-regexp', '^includeif\\..*\\.path$', OUR_INCLUDE);
  for (const key of new Set(stdout.toString().split('\0').filter(Boolean))) {
    const isRemoved = await waitUntil(context, async () => {
      const result = await config('--unset-all', key, OUR_INCLUDE);
      // 5: there was nothing to unset.
      if (result.status === 0 || result.status === 5) return true;
      if (/could not lock.*File exists/.test(result.stderr)) return false;
      throw gitFailure(result, file);
    });
    if (!isRemoved)
      throw new SkillmountError('git', `${file} stays locked`, `if no git is running, remove ${file}.lock`);
  }
  if (file.endsWith('.worktree') && lstatIfExists(file)?.size === 0) unlinkIfExists(file);
}
