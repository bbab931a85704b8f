import { join, posix } from 'node:path';
import { sha256 } from '../../cache/digest.ts';
import { memoize } from '../../cache/memo.ts';
import type { Context } from '../../support/context.ts';
import { SkillmountError } from '../../support/error.ts';
import { hasRealParent, lstatIfExists, readIfExists } from '../../support/files.ts';
import { checkLimit } from '../../support/limits.ts';
import type { Worktree } from '../repository.ts';
import { readObjects } from '../source/objects.ts';
import { readHead } from '../source/tree.ts';
import { FOLDERS, LOCK, locateProject, MANIFEST, type Project, type ProjectFiles } from './project.ts';

export function readWorkingFiles({ root }: Worktree): ProjectFiles | undefined {
  // git does not look behind a link, so a .config that is one holds no file of this project.
  return locateProject((path) => (hasRealParent(join(root, path)) ? readProjectFile(join(root, path)) : undefined));
}

export function readProjectFile(file: string): Buffer | undefined {
  const stats = lstatIfExists(file);
  // git stores a link's target, not its content, so the base would see another file than the working copy does.
  if (stats && !stats.isFile())
    throw new SkillmountError('invalid-file', `${file} is not a regular file`, 'put the file itself there');
  checkLimit('projectFileBytes', stats?.size ?? 0, file);
  return stats && readIfExists(file);
}

export async function readCommittedFiles(
  context: Context,
  { root }: Worktree,
  commit: string,
): Promise<ProjectFiles | undefined> {
  const names = FOLDERS.flatMap((folder) => [MANIFEST, LOCK].map((file) => `${commit}:${posix.join(folder, file)}`));
  const found = new Map<string, Buffer>();
  await readObjects(context, names, { cwd: root }, async ({ id, size, content }) => {
    checkLimit('projectFileBytes', size, id);
    found.set(id, await readHead(content));
  });
  return locateProject((path) => found.get(`${commit}:${path}`));
}

/** Parses the two files. `label` goes in front of their names in messages. */
export async function loadProject({ home }: Context, files: ProjectFiles, label = ''): Promise<Project> {
  const { folder, manifest, lock } = files;
  if (!manifest && !lock) return { folder, entries: [], pins: [] };
  const key = ['project', folder, manifest && sha256(manifest), lock && sha256(lock)];
  return memoize(home, key, async () => (await import('./parse.ts')).parseProject(files, label));
}
