import { cpSync, mkdirSync } from 'node:fs';
import { join } from 'node:path';
import type { Context } from '../../support/context.ts';
import { ignoring, MISSING, SkillmountError } from '../../support/error.ts';
import { type GitOptions, git, gitMessage } from '../../support/git.ts';
import type { Worktree } from '../repository.ts';
import { listFiles, readBlobs } from './objects.ts';
import { listedTree, type Tree } from './tree.ts';

/**
 * A folder of the user's own repository, at `commit`, or without one as it would be committed now. Either way the
 * content is git's, so both give one digest whatever the checkout did to line endings. If the path names a file, the
 * tree holds that file under the empty name.
 */
export async function ownFolderTree(
  context: Context,
  worktree: Worktree,
  folder: string,
  commit: string | undefined,
  scratch: string,
): Promise<Tree> {
  const options = commit ? { cwd: worktree.root } : await stageAside(context, worktree, folder, scratch);
  const command = commit ? ['ls-tree', '-r', '-t', '-z', commit] : ['ls-files', '-s', '-z'];
  const files = await listFiles(context, ['--literal-pathspecs', ...command, '--', folder], options);
  const prefix = folder === '.' ? '' : `${folder}/`;
  const inside = files
    .filter(({ path, mode }) => path.startsWith(prefix) || (path === folder && mode.startsWith('100')))
    .map((file) => ({ ...file, path: file.path.slice(prefix.length) }));
  return listedTree(inside, { read: (ids, visit) => readBlobs(context, ids, options, visit) });
}

/** Runs `git add` with an index and an object folder of its own, so that the user's are untouched. */
async function stageAside(context: Context, worktree: Worktree, folder: string, scratch: string): Promise<GitOptions> {
  const env = {
    GIT_INDEX_FILE: join(scratch, 'index'),
    GIT_OBJECT_DIRECTORY: join(scratch, 'objects'),
    GIT_ALTERNATE_OBJECT_DIRECTORIES: JSON.stringify(join(worktree.commonDir, 'objects')),
  };
  mkdirSync(env.GIT_OBJECT_DIRECTORY);
  // git compares a file's time with the index's to catch an edit made in the same second.
  ignoring(MISSING, () => cpSync(join(worktree.gitDir, 'index'), env.GIT_INDEX_FILE, { preserveTimestamps: true }));
  const options = { cwd: worktree.root, env };
  const settings = ['-c', 'core.splitIndex=false', '-c', 'core.safecrlf=false'];
  const args = ['--literal-pathspecs', ...settings, 'add', '--all', '--', folder];
  const result = await git(context, args, { ...options, accept: 'any' });
  if (result.status === 0) return options;
  throw new SkillmountError(
    'not-found',
    `./${folder} cannot be committed: ${gitMessage(result)}`,
    'a folder of this repository is read from the base commit, so it must be one that git tracks',
  );
}
