import { existsSync } from 'node:fs';
import { basename, dirname, resolve } from 'node:path';
import type { Context } from '../support/context.ts';
import { hasCode, SkillmountError } from '../support/error.ts';
import { realPath } from '../support/files.ts';
import { git, gitFailure } from '../support/git.ts';

/** One checkout of the user's repository. All paths are absolute and real. */
export interface Worktree {
  root: string;
  /** This worktree's own git folder. In the main checkout it is `commonDir`. */
  gitDir: string;
  /** The git folder that all worktrees of the repository share. */
  commonDir: string;
}

export async function openWorktree(context: Context, cwd = context.cwd): Promise<Worktree> {
  const args = ['rev-parse', '--path-format=absolute', '--show-toplevel', '--git-dir', '--git-common-dir'];
  const result = await git(context, args, { cwd, accept: 'any' });
  if (/not a git repository|must be run in a work tree/.test(result.stderr)) {
    throw new SkillmountError(
      'not-found',
      `${cwd} is not in a git worktree`,
      'run this in your project, or name it with -C <dir>',
    );
  }
  if (result.status !== 0) throw gitFailure(result, cwd);
  const [root = '', gitDir = '', commonDir = ''] = result.stdout.toString().split('\n');
  // An older git repeats an option that it does not know.
  if (root.startsWith('--'))
    throw new SkillmountError('unsupported', 'this git is too old', 'install git 2.31 or newer');
  return { root: resolve(root), gitDir: resolve(gitDir), commonDir: resolve(commonDir) };
}

/** As {@link openWorktree}, for a command that also works outside a repository, or without git. */
export function findWorktree(context: Context): Promise<Worktree | undefined> {
  return openWorktree(context).catch((error) => {
    if (hasCode(error, 'not-found', 'unsupported')) return undefined;
    throw error;
  });
}

/** The worktree that is at `root` now, if there is one and git can still find its repository. */
export async function reopenWorktree(context: Context, root: string): Promise<Worktree | undefined> {
  const worktree = existsSync(root) ? await findWorktree({ ...context, cwd: root }) : undefined;
  return worktree?.root === root ? worktree : undefined;
}

/** As {@link openWorktree}, for what concerns all worktrees. A bare repository stands in as its own root. */
export function openRepository(context: Context): Promise<Worktree> {
  return openWorktree(context).catch(async (error) => {
    if (!hasCode(error, 'not-found')) throw error;
    const found = await git(context, ['rev-parse', '--path-format=absolute', '--git-common-dir'], { accept: 'any' });
    if (found.status !== 0) throw error;
    const commonDir = resolve(found.stdout.toString().replace(/\n$/, ''));
    return { root: commonDir, gitDir: commonDir, commonDir };
  });
}

export async function gitVersion(context: Context) {
  const text = (await git(context, ['version'])).stdout.toString().trim();
  const [, major = 0, minor = 0] = /(\d+)\.(\d+)/.exec(text)?.map(Number) ?? [];
  return { text, isAtLeast: (first: number, second: number) => major > first || (major === first && minor >= second) };
}

/** The folder that stands for the repository whichever worktree asks: the main checkout, where there is one. */
export function mainCheckout({ root, gitDir, commonDir }: Worktree): string {
  if (gitDir === commonDir) return root;
  return basename(commonDir) === '.git' ? dirname(commonDir) : commonDir;
}

/** The user's settings for this repository, in the file's order. */
export function workspacesOf({ settings }: Context, worktree: Worktree) {
  const here = [mainCheckout(worktree), worktree.commonDir, worktree.root];
  return Object.entries(settings.workspaces ?? {}).flatMap(([path, own]) => (here.includes(realPath(path)) ? own : []));
}

/** What the paths in a manifest or lock are relative to. */
export interface ProjectLocation {
  root: string;
  /** Absent for a lock file that is read on its own. */
  worktree?: Worktree;
  /** Where the repository's own folders are read from. Without it, the working copy. */
  commit?: string;
}

export function locationOf(worktree: Worktree, commit?: string): ProjectLocation {
  return { root: mainCheckout(worktree), worktree, commit };
}
