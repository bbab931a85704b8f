import { dirname, join, posix, relative } from 'node:path';
import { sha256 } from '../../cache/digest.ts';
import type { Context } from '../../support/context.ts';
import { SkillmountError } from '../../support/error.ts';
import { hasRealParent, lstatIfExists, readIfExists, realPath, slashed } from '../../support/files.ts';
import { git } from '../../support/git.ts';
import { checkLimit } from '../../support/limits.ts';
import { memoize, memoOf } from '../../support/memo.ts';
import type { Worktree } from '../repository.ts';
import { FOLDERS, LOCK, locateProject, MANIFEST, type Project, type ProjectFiles } from './project.ts';

/** {@link ProjectFiles} with each file in base64. */
type SavedFiles = Record<keyof ProjectFiles, string>;

/** Everywhere that a manifest or lock is read from. */
export const PROJECT_PATHS = FOLDERS.flatMap((folder) => [MANIFEST, LOCK].map((file) => posix.join(folder, file)));

export function readWorkingFiles({ root }: Worktree): ProjectFiles | undefined {
  // git does not look behind a link, so a .config that is one holds no file of this project.
  return locateProject((path) => {
    const file = join(root, path);
    return lstatIfExists(dirname(file)) && hasRealParent(file) ? readProjectFile(file) : undefined;
  });
}

export function readProjectFile(file: string): Buffer | undefined {
  const stats = lstatIfExists(file);
  // git stores a link's target, not its content, so the base would see another file than the working copy does.
  if (stats && !stats.isFile())
    throw new SkillmountError('invalid-file', `${file} is not a regular file`, 'put the file itself there');
  checkLimit('projectFileBytes', stats?.size ?? 0, file);
  return stats && readIfExists(file);
}

/** The two files at each of these commits. A commit never changes, so the last answer for each repository is kept. */
export async function readCommits(
  context: Context,
  worktree: Worktree,
  commits: readonly string[],
): Promise<Map<string, ProjectFiles | undefined>> {
  const memo = memoOf<Record<string, SavedFiles>>(context.home, ['commits', worktree.commonDir]);
  const saved = memo.read() ?? {};
  if (commits.every((commit) => saved[commit]))
    return new Map(commits.map((commit) => [commit, saved[commit] && unpack(saved[commit])]));
  const read = await askGit(context, worktree, commits);
  // git also calls a file missing when the repository lacks its object, so an answer without both files is not kept.
  const whole = [...read].flatMap(([commit, files]) => {
    const [manifest, lock] = [files?.manifest, files?.lock].map((bytes) => bytes?.toString('base64'));
    return files && manifest && lock ? [[commit, { folder: files.folder, manifest, lock }] as const] : [];
  });
  if (whole.length > 0) memo.write(Object.fromEntries(whole));
  return read;
}

function unpack({ folder, manifest, lock }: SavedFiles): ProjectFiles {
  return { folder, manifest: Buffer.from(manifest, 'base64'), lock: Buffer.from(lock, 'base64') };
}

async function askGit(context: Context, { root }: Worktree, commits: readonly string[]) {
  const { readObjects } = await import('../source/objects.ts');
  const { readHead } = await import('../source/tree.ts');
  const names = [...new Set(commits)].flatMap((commit) => PROJECT_PATHS.map((path) => `${commit}:${path}`));
  const found = new Map<string, Buffer>();
  await readObjects(context, names, { cwd: root }, async ({ id, size, content }) => {
    checkLimit('projectFileBytes', size, id);
    found.set(id, await readHead(content));
  });
  return new Map(commits.map((commit) => [commit, locateProject((path) => found.get(`${commit}:${path}`))]));
}

/** A message for each manifest in a subfolder that git does not ignore. */
export async function findUnreadManifests(context: Context, { root }: Worktree): Promise<string[]> {
  const args = ['ls-files', '-z', '--cached', '--others', '--exclude-standard', '--', `*/${MANIFEST}`];
  return describeUnread((await git(context, args, { cwd: root })).stdout.toString().split('\0').filter(Boolean));
}

/** The same for the folders from the current one up to the root alone, which takes no git process. */
export function manifestsAbove({ cwd }: Context, { root }: Worktree): string[] {
  const parts = slashed(relative(root, realPath(cwd))).split('/');
  const paths = parts.map((_, at) => posix.join(...parts.slice(0, at + 1), MANIFEST));
  return describeUnread(paths.filter((path) => lstatIfExists(join(root, path))));
}

function describeUnread(paths: string[]): string[] {
  return paths
    .filter((path) => !PROJECT_PATHS.includes(path))
    .map((path) => `${path} is not read: a repository has one manifest, in its root, .config or .meta`);
}

/** Parses the two files. `label` goes in front of their names in messages. */
export async function loadProject(context: Context, files: ProjectFiles, label = ''): Promise<Project> {
  const { folder, manifest, lock } = files;
  if (!manifest && !lock) return { folder, entries: [], pins: [] };
  const parse = async () => (await import('./yaml-thread.ts')).runYamlJob(context, 'parse', files, label);
  return memoize(context.home, projectKey(files), parse);
}

/** Spares the next {@link loadProject} of these files its parse. */
export function rememberProject({ home }: Context, files: ProjectFiles, project: Project): void {
  memoOf(home, projectKey(files)).write(project);
}

function projectKey({ folder, manifest, lock }: ProjectFiles): unknown[] {
  return ['project', folder, manifest && sha256(manifest), lock && sha256(lock)];
}
