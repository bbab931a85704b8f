// A writable skill is a copy outside the work tree, where no tool takes it for the project's own. Beside the copies lie
// links to the set's other skills, so that `../` still leads to a sibling.

import { basename, join } from 'node:path';
import { sha256 } from '../../cache/digest.ts';
import { agentFolder } from '../../resolver/agents.ts';
import type { Worktree } from '../../resolver/repository.ts';
import { isWithin, listIfExists, lstatIfExists, realPath } from '../../support/files.ts';
import { inHome } from '../../support/paths.ts';

const NAME = 'skillmount-writable';

export interface CopiesFolder {
  path: string;
  /** Where a changed copy is saved. It outlasts the worktree, and is on the same disk. */
  saves: string;
  /** If the worktree that had these copies is gone: git's name for it, or its key in the home. */
  removed?: string;
}

/** The skills that a worktree gets its own copy of, and where. */
export interface Writable {
  copies: CopiesFolder;
  names: string[];
}

/**
 * The git folder is best, because it moves with the repository. But Gemini CLI reads nothing under a `.git` within
 * its workspace, so for the agents of its folder a main checkout's copies are in the home.
 */
export function chooseCopiesFolder(home: string, worktree: Worktree, agents: readonly string[]): CopiesFolder {
  const mayBeGemini = agents.some((id) => agentFolder(id) === agentFolder('gemini-cli'));
  return mayBeGemini && isWithin(worktree.root, worktree.gitDir) ? withinHome(home, worktree) : withinGit(worktree);
}

/** Those of the two that exist. */
export function listCopiesFolders(home: string, worktree: Worktree): CopiesFolder[] {
  return [withinGit(worktree), withinHome(home, worktree)].filter(({ path }) => lstatIfExists(path)?.isDirectory());
}

/** The part of the home that a sandbox or container must be able to write, if this worktree's copies are there. */
export function writableInHome(home: string, worktree: Worktree): string[] {
  const { path, saves } = withinHome(home, worktree);
  return lstatIfExists(path) ? [saves] : [];
}

/** The copies of linked worktrees that git has removed. A new worktree may have the name of such a one. */
export function listLeftCopies(worktree: Pick<Worktree, 'gitDir' | 'commonDir'>, isNew: boolean): CopiesFolder[] {
  const { commonDir } = worktree;
  return listIfExists(commonDir).flatMap((entry) => {
    if (!entry.startsWith(`${NAME}-`)) return [];
    const [path, removed] = [join(commonDir, entry), entry.slice(NAME.length + 1)];
    const gitDir = join(commonDir, 'worktrees', removed);
    const isLeft = gitDir === worktree.gitDir ? isNew : !lstatIfExists(gitDir);
    return isLeft && lstatIfExists(path)?.isDirectory() ? { path, saves: commonDir, removed } : [];
  });
}

/** The folders in the home that hold something, and belong to none of these worktrees. */
export function listStrayCopies(home: string, worktrees: readonly Worktree[]): CopiesFolder[] {
  const all = inHome(realPath(home), 'writable');
  const used = new Set(worktrees.map((worktree) => withinHome(home, worktree).saves));
  return listIfExists(all).flatMap((key) => {
    const saves = join(all, key);
    return used.has(saves) || listIfExists(saves).length === 0 ? [] : { path: join(saves, NAME), saves, removed: key };
  });
}

/** A linked worktree's copies are not in its own git folder, which `git worktree remove` deletes without asking. */
function withinGit({ gitDir, commonDir }: Worktree): CopiesFolder {
  return { path: join(commonDir, gitDir === commonDir ? NAME : `${NAME}-${basename(gitDir)}`), saves: commonDir };
}

export function withinHome(home: string, { gitDir }: Worktree): CopiesFolder {
  const saves = inHome(realPath(home), 'writable', sha256(gitDir).slice(0, 32));
  return { path: join(saves, NAME), saves };
}
