// What the other tool put into agents' folders.

import { readFileSync, statSync } from 'node:fs';
import { join, posix, relative } from 'node:path';
import type { Context } from '../../support/context.ts';
import { ignoring, MISSING } from '../../support/error.ts';
import { isWithin, lstatIfExists, realPath, slashed } from '../../support/files.ts';
import { git } from '../../support/git.ts';
import type { Worktree } from '../repository.ts';
import { folderTree } from '../source/folder.ts';
import { contains } from '../source/tree.ts';
import { agentAt } from './agents.ts';
import { type Content, readContent } from './content.ts';

export interface Copy {
  /** From the worktree's root, with no link before its last part. */
  path: string;
  agent: string;
  /** The folder that holds the files, from the worktree's root. For a link it is not `path`. */
  real: string;
  isCommitted: boolean;
  /** Absent for a link that leads nowhere. */
  content?: Content;
  /** What `content` lacks: links that lead out of the copy, and a `.git` of its own. */
  unread: string[];
  /** Files that git was told to keep out of the repository, or that by custom hold secrets. */
  private: string[];
}

const SECRETS = /(^|\/)\.env(\.(?!example$|sample$|template$)[^/]*)?$/;

export interface Search {
  worktree: Worktree;
  /** The folder that the other tool ran in. */
  project: string;
  /** The agents' folders that the project has. */
  folders: string[];
  /** What git has said of each agent's folder, so that it is asked once and not for each skill. */
  listings: Map<string, Promise<string[]>>;
}

/** The copies under any of these names in the agents' folders of the project. */
export async function findCopies(context: Context, search: Search, names: readonly string[]) {
  const { worktree, project } = search;
  const { root } = worktree;
  const ours = [context.home, context.mountPoint, worktree.commonDir].map(realPath);
  const copies: Copy[] = [];
  for (const folder of search.folders) {
    for (const name of new Set(names)) {
      const stats = lstatIfExists(join(project, folder, name));
      if (!stats) continue;
      const absolute = join(realPath(join(project, folder)), name);
      const real = realPath(absolute);
      if (!isWithin(root, absolute) || ours.some((own) => isWithin(own, real))) continue;
      // A real folder in a plain `skills/` is more likely the project's own work than a copy.
      if (!folder.startsWith('.') && !stats.isSymbolicLink()) continue;
      // Where git cannot make a link, it writes the link's target into a file.
      if (stats.isFile() && !/^[\w./-]*skills\/[^/\n]+$/.test(readFileSync(absolute, 'utf8'))) continue;
      const [path = '', target = ''] = [absolute, real].map((one) => slashed(relative(root, one)));
      const twin = copies.find((copy) => copy.real === target);
      const found = twin ?? (await readCopy(context, search, target, name));
      copies.push({ ...found, path, agent: agentAt(folder) as string });
    }
  }
  return copies;
}

async function readCopy(context: Context, { worktree, listings }: Search, real: string, name: string) {
  const folder = join(worktree.root, real);
  if (!ignoring([...MISSING, 'ELOOP'], () => statSync(folder))?.isDirectory())
    return { real, isCommitted: false, unread: [], private: [] };
  const { content, leftOut } = await readContent(folderTree(folder), '', name);
  const scope = posix.basename(posix.dirname(real)) === 'skills' ? posix.dirname(real) : real;
  const list = async (...flags: string[]) => {
    if (!isWithin(worktree.root, folder)) return [];
    const key = `${flags} ${scope}`;
    const listing = listings.get(key) ?? listFiles(context, worktree, [scope], flags);
    listings.set(key, listing);
    return (await listing).filter((path) => contains(real, path));
  };
  const isCommitted = (await list()).length > 0;
  const ignored = isCommitted ? await list('--others', '--ignored', '--exclude-standard') : [];
  return {
    real,
    isCommitted,
    content: content.size > 0 ? content : undefined,
    unread: [...leftOut, ...(lstatIfExists(join(folder, '.git')) ? ['.git'] : [])],
    private: [...content.keys()].filter((path) => SECRETS.test(path) || ignored.includes(`${real}/${path}`)),
  };
}

/** What `git ls-files` gives at or below these paths. */
export async function listFiles(context: Context, { root }: Worktree, paths: readonly string[], flags: string[] = []) {
  const args = ['--literal-pathspecs', 'ls-files', '-z', ...flags, '--', ...paths];
  return (await git(context, args, { cwd: root })).stdout.toString().split('\0').filter(Boolean);
}
