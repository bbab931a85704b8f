import { existsSync } from 'node:fs';
import { dirname, join, posix, relative, resolve } from 'node:path';
import { foldersOf } from '../cache/digest.ts';
import { renameCommand } from '../resolver/project/change.ts';
import type { Worktree } from '../resolver/repository.ts';
import { normalizeName } from '../resolver/skills/name.ts';
import type { Context } from '../support/context.ts';
import { ignoring, SkillmountError } from '../support/error.ts';
import {
  hasRealParent,
  isWithin,
  listIfExists,
  lstatIfExists,
  readIfExists,
  realPath,
  removeIfEmpty,
  slashed,
  unlinkIfExists,
} from '../support/files.ts';
import { git } from '../support/git.ts';
import { pause } from '../support/pause.ts';
import { clearTemporaries, makeRealFolder, replaceLink } from '../support/write.ts';
import { readLink } from './records/files.ts';
import type { Link, PlacedSkill } from './records/format.ts';

/** Where a folder such as `.claude/skills` really is, from the worktree's root. Links are followed, except our own. */
export function locateFolder({ root }: Worktree, folder: string): string {
  const refuse = (path: string, cause: string) =>
    new SkillmountError(
      'conflict',
      `${slashed(relative(root, path))} ${cause}`,
      'move it away or choose another agent, then run skillmount place',
    );
  const pending = folder.split('/');
  let here = root;
  for (let hops = 0, part = pending.shift(); part !== undefined; part = pending.shift()) {
    const path = join(here, part);
    const stats = lstatIfExists(path);
    if (stats?.isSymbolicLink() && !(pending.length === 0 && isOurLink(path))) {
      const written = resolve(here, readLink(path) ?? '');
      const target = isWithin(root, written) ? written : realPath(written);
      if (!isWithin(root, target))
        throw refuse(path, `is a link that skillmount did not make, and leads out of the worktree, to ${written}`);
      if (++hops > 40 || target === root) throw refuse(path, 'is a link that loops');
      pending.unshift(...slashed(relative(root, target)).split('/'));
      here = root;
      continue;
    }
    if (stats && !stats.isDirectory() && !stats.isSymbolicLink())
      throw refuse(path, 'is a file, where a folder is needed');
    if (part === '.git' || (stats?.isDirectory() && existsSync(join(path, '.git'))))
      throw refuse(path, 'belongs to git, or to another repository');
    here = path;
  }
  return slashed(relative(root, here));
}

/** The files that git tracks at or below these paths. */
export async function listTracked(context: Context, { root }: Worktree, paths: readonly string[]): Promise<string[]> {
  if (paths.length === 0) return [];
  const { stdout } = await git(context, ['--literal-pathspecs', 'ls-files', '-z', '--', ...paths], { cwd: root });
  return stdout.toString().split('\0').filter(Boolean);
}

/** A skill as it is linked by itself. */
export interface Linkable {
  name: string;
  target: string;
  skill: PlacedSkill;
  /** It is one of the skills within `skill`, a plugin. */
  isPart?: boolean;
}

/**
 * Gives one link to `whole`, the set, where the folder is free. Where the project uses the folder too, or there is no
 * `whole`, it gives one link for each skill. Refuses any clash.
 */
export async function planLinks(
  { root }: Worktree,
  folder: string,
  tracked: readonly string[],
  skills: readonly Linkable[],
  whole: string | undefined,
): Promise<Link[]> {
  const absolute = join(root, folder);
  if (tracked.includes(folder)) {
    throw new SkillmountError(
      'conflict',
      `${folder} is committed, so placing would show in the diff`,
      `run: git rm --cached ${folder}`,
    );
  }
  const committed = tracked.flatMap((path) =>
    path.startsWith(`${folder}/`) ? (path.slice(folder.length + 1).split('/')[0] ?? []) : [],
  );
  const isFolder = lstatIfExists(absolute)?.isDirectory();
  if (whole && !isFolder && committed.length === 0) return [{ path: folder, target: whole }];

  const present = isFolder ? listIfExists(absolute).filter((name) => !isOurLink(join(absolute, name))) : [];
  const taken = await namesInUse(absolute, new Set([...committed, ...present]));
  return skills.map(({ name, target, skill }) => {
    const holder = taken.get(name);
    if (holder !== undefined) throw clash(skill, `${folder}/${holder}`);
    return { path: `${folder}/${name}`, target };
  });
}

/** The folders that these links need and that do not exist, parents first. */
export function missingFolders({ root }: Worktree, paths: readonly string[]): string[] {
  const needed = foldersOf(paths.map((path) => ({ path })));
  return needed.filter((folder) => !lstatIfExists(join(root, folder))?.isDirectory()).sort();
}

export async function createLinks({ root }: Worktree, links: readonly Link[]): Promise<void> {
  for (const { path, target } of links) {
    await pause();
    const absolute = join(root, path);
    if (readLink(absolute) === target) continue;
    // Fetching takes time, and the path may have been taken since it was checked.
    if (!hasRealParent(absolute) || (lstatIfExists(absolute) && !isOurLink(absolute))) {
      throw new SkillmountError('conflict', `${path} appeared while skillmount was placing`, 'run the command again');
    }
    makeRealFolder(dirname(absolute));
    replaceLink(absolute, target);
  }
}

/** Removes those of these paths that are still our links, and gives them. */
export async function removeLinks(worktree: Worktree, paths: readonly string[]): Promise<string[]> {
  const removed: string[] = [];
  for (const path of paths) {
    await pause();
    if (!isInside(worktree, path) || !isOurLink(join(worktree.root, path))) continue;
    unlinkIfExists(join(worktree.root, path));
    removed.push(path);
  }
  return removed;
}

/** Removes what a killed placement left beside these paths. */
export function clearTemporariesBeside(worktree: Worktree, paths: readonly string[]): void {
  const inFolder = new Map(paths.map((path) => [posix.dirname(path), path]));
  for (const [folder, path] of inFolder) if (isInside(worktree, path)) clearTemporaries(join(worktree.root, folder));
}

export function removeEmptyFolders(worktree: Worktree, folders: readonly string[]): void {
  for (const folder of folders.toSorted().reverse()) {
    if (isInside(worktree, folder)) removeIfEmpty(join(worktree.root, folder));
  }
}

/** Whether a recorded path still leads into the worktree. A parent that has become a link leads to others' files. */
export function isInside({ root }: Worktree, path: string): boolean {
  return isWithin(root, join(root, path)) && hasRealParent(join(root, path));
}

/** Only skillmount links into a set, under any mount point, or into its own folders in a git folder. */
export function isOurLink(path: string): boolean {
  return /\/(sets\/[0-9a-f]{64}|skillmount-writable(-[^/]+)?|skillmount\/pi-extension)(\/|$)/.test(
    slashed(readLink(path) ?? ''),
  );
}

/** Agents go by the name inside `SKILL.md`, so that name can clash as well as the folder's. */
async function namesInUse(folder: string, children: ReadonlySet<string>): Promise<Map<string, string>> {
  const taken = new Map<string, string>();
  for (const child of children) {
    taken.set(child.toLowerCase(), child);
    const bytes = ignoring(['EISDIR', 'ELOOP', 'EACCES'], () => readIfExists(join(folder, child, 'SKILL.md')));
    if (!bytes) continue;
    const { parseFrontmatter } = await import('../support/frontmatter.ts');
    const name = ignoring(['invalid-skill', 'limit'], () => parseFrontmatter(bytes, child).name);
    if (name) taken.set(normalizeName(name), child);
  }
  return taken;
}

function clash(skill: PlacedSkill, path: string): SkillmountError {
  const cause = path.endsWith(`/${skill.name}`) ? 'exists' : `is called ${skill.name} too,`;
  const mend =
    skill.origin === 'lock'
      ? `give the pinned skill another name: ${renameCommand({ source: skill.source }, skill.renamedFrom ?? skill.name)}`
      : `rename ${skill.path}`;
  return new SkillmountError('conflict', `${path} ${cause} and skillmount did not create it`, `remove it, or ${mend}`, {
    cause: skill,
  });
}
