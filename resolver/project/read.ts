import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join, posix } from 'node:path';
import { sha256 } from '../../cache/digest.ts';
import release from '../../package.json' with { type: 'json' };
import type { Context } from '../../support/context.ts';
import { MISSING, SkillmountError, UNWRITABLE, unless } from '../../support/error.ts';
import { lstatIfExists, readIfExists } from '../../support/files.ts';
import { checkLimit } from '../../support/limits.ts';
import type { Worktree } from '../repository.ts';
import { readObjects } from '../source/objects.ts';
import { readHead } from '../source/tree.ts';
import { FOLDERS, LOCK, locateProject, MANIFEST, type Project, type ProjectFiles } from './project.ts';

export function readWorkingFiles({ root }: Worktree): ProjectFiles | undefined {
  return locateProject((path) => readProjectFile(join(root, path)));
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

/**
 * Parses the two files. `label` goes in front of their names in messages.
 *
 * Loading the parsers and reading a lock costs more than re-hashing the skills that it names, and every worktree of a
 * repository reads the same one. So the result is kept in the home, under a hash of the very bytes and this release.
 */
export async function loadProject({ home }: Context, files: ProjectFiles, label = ''): Promise<Project> {
  const { folder, manifest, lock } = files;
  const key = [release.version, folder, manifest && sha256(manifest), lock && sha256(lock)];
  const memo = join(parsedFolder(home), sha256(key.join()));
  const [hash, json = ''] =
    unless(UNWRITABLE, () => readIfExists(memo))
      ?.toString()
      .split('\n') ?? [];
  if (hash === sha256(json)) return JSON.parse(json);

  const project = (await import('./parse.ts')).parseProject(files, label);
  const fresh = JSON.stringify(project);
  unless([...MISSING, ...UNWRITABLE, 'ENOSPC', 'EDQUOT'], () => {
    unless(['EEXIST'], () => mkdirSync(dirname(memo)));
    writeFileSync(memo, `${sha256(fresh)}\n${fresh}`);
  });
  return project;
}

/** Nothing in it is needed, so `gc` empties it. */
export function parsedFolder(home: string): string {
  return join(home, 'parsed');
}
