import { renameSync } from 'node:fs';
import { join, posix } from 'node:path';
import type { Context } from '../../support/context.ts';
import { ignoring, SkillmountError } from '../../support/error.ts';
import { lstatIfExists, unlinkIfExists } from '../../support/files.ts';
import { git } from '../../support/git.ts';
import { checkLimit } from '../../support/limits.ts';
import { withMutex } from '../../support/mutex.ts';
import { pause } from '../../support/pause.ts';
import { createFile } from '../../support/write.ts';
import type { Worktree } from '../repository.ts';
import { disagreements, FOLDERS, LOCK, MANIFEST, type Project, type ProjectFiles } from './project.ts';
import { loadProject, readProjectFile, readWorkingFiles, rememberProject } from './read.ts';

/** The working copy's project, empty if it has none. A change that a crash cut short is completed first. */
export async function readWorkingProject(context: Context, worktree: Worktree): Promise<Project> {
  const interrupted = FOLDERS.some((folder) =>
    [MANIFEST, LOCK].some((file) => lstatIfExists(pending(join(worktree.root, folder, file)))),
  );
  if (interrupted) await withProjectMutex(context, worktree, () => recover(context, worktree));
  return loadProject(context, await workingFiles(context, worktree));
}

/** Reads the project, lets `change` alter it in place, and writes both files, with other editors kept out. */
export function editProject<T>(context: Context, worktree: Worktree, change: (project: Project) => T): Promise<T> {
  return withProjectMutex(context, worktree, async () => {
    await recover(context, worktree);
    const files = await workingFiles(context, worktree);
    const project = await loadProject(context, files);
    const unchanged = JSON.stringify(project);
    const result = change(project);
    if (files.manifest && files.lock && JSON.stringify(project) === unchanged) return result;
    checkLimit('setSkills', project.pins.length, 'this project');
    const formatted = await (await import('./yaml-thread.ts')).runYamlJob(context, 'format', files, project);
    // From a thread, they come as plain arrays of bytes.
    const [manifest, lock] = [Buffer.from(formatted.manifest), Buffer.from(formatted.lock)];
    await pause();
    rememberProject(context, { ...files, manifest, lock }, formatted.read);
    await pause();
    const folder = join(worktree.root, files.folder);
    const writes = [
      { file: join(folder, MANIFEST), before: files.manifest, after: manifest },
      { file: join(folder, LOCK), before: files.lock, after: lock },
    ];
    writePair(writes.filter(({ before, after }) => !before?.equals(after)));
    return result;
  });
}

/** A sparse checkout may leave the two files out. A new pair in the root would then displace every pin. */
async function workingFiles(context: Context, worktree: Worktree): Promise<ProjectFiles> {
  const files = readWorkingFiles(worktree);
  if (files) return files;
  if (!lstatIfExists(join(worktree.gitDir, 'info', 'sparse-checkout'))) return { folder: '.' };
  const manifests = FOLDERS.map((folder) => posix.join(folder, MANIFEST));
  const { stdout } = await git(context, ['ls-files', '-t', '--', ...manifests], { cwd: worktree.root });
  const absent = /^S (.*)/m.exec(stdout.toString())?.[1];
  if (!absent) return { folder: '.' };
  const wanted = absent === MANIFEST ? `/${MANIFEST} /${LOCK}` : posix.dirname(absent);
  throw new SkillmountError(
    'not-found',
    `${absent} is outside this sparse checkout`,
    `run: git sparse-checkout add ${wanted}`,
  );
}

/** Two files cannot be renamed at once. Both are written in full first, so {@link recover} can finish the job. */
function writePair(writes: { file: string; after: Buffer }[]): void {
  try {
    for (const { file, after } of writes) {
      const mode = lstatIfExists(file)?.mode;
      createFile(pending(file), after, { mode: mode && mode & 0o777, flush: true });
    }
  } catch (error) {
    for (const { file } of writes) unlinkIfExists(pending(file));
    throw error;
  }
  for (const { file } of writes) renameSync(pending(file), file);
}

/** Takes a waiting lock if the manifest has already moved on to it, and otherwise drops what was left. */
async function recover(context: Context, worktree: Worktree): Promise<void> {
  const files = readWorkingFiles(worktree);
  const lockFile = join(worktree.root, files?.folder ?? '.', LOCK);
  const manifestFile = join(worktree.root, files?.folder ?? '.', MANIFEST);
  const waiting = readProjectFile(pending(lockFile));
  if (files && waiting && !lstatIfExists(pending(manifestFile))) {
    const { parseProject } = await import('./parse.ts');
    const agrees = (lock?: Buffer) =>
      ignoring(['invalid-file'], () => disagreements(parseProject({ ...files, lock })).length === 0);
    if (agrees(files.lock) === false && agrees(waiting)) {
      renameSync(pending(lockFile), lockFile);
      context.warn('damaged', `completed an interrupted change to ${LOCK}`);
    }
  }
  unlinkIfExists(pending(lockFile));
  unlinkIfExists(pending(manifestFile));
}

function pending(file: string): string {
  return `${file}.pending`;
}

function withProjectMutex<T>(context: Context, { gitDir }: Worktree, action: () => Promise<T>): Promise<T> {
  return withMutex(context, join(gitDir, 'skillmount-edit.mutex'), action);
}
