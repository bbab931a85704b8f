// A view is a folder with only the sets that one worktree has had. A container or sandbox gets it in place of the
// cache's `sets`. Nothing can be mounted into one that is running, but a folder that appears in its view shows at once.
import { chmodSync, copyFileSync, linkSync, mkdirSync, renameSync, statSync } from 'node:fs';
import { join } from 'node:path';
import type { Context } from '../support/context.ts';
import { hasCode, ignoring, MISSING } from '../support/error.ts';
import { listPaths, lstatIfExists, readIfExists } from '../support/files.ts';
import { makeFolder } from '../support/home.ts';
import { inHome } from '../support/paths.ts';
import { paced } from '../support/pause.ts';
import { replaceFile } from '../support/write.ts';
import { type FileEntry, type SetEntry, setDigest, sha256 } from './digest.ts';
import { type CacheView, cacheOf, fileMode, pathOf, withScratch } from './layout.ts';
import { linkTree, moveIn } from './publish.ts';
import { filesOfSkill } from './read.ts';
import { verifyIfChanged } from './stamps.ts';

/** The file in a view that holds the path of its worktree's git folder. */
const OWNER = 'git-folder';

/** A repository that later takes the same path gets another view, so that neither sees the other's sets. */
export function viewOf(home: string, gitDir: string): CacheView {
  const stats = ignoring([...MISSING, 'EACCES'], () => statSync(gitDir, { bigint: true }));
  return { root: inHome(home, 'views', sha256(`${stats?.ino} ${stats?.birthtimeNs} ${gitDir}`).slice(0, 32)) };
}

export function createView(home: string, gitDir: string): CacheView {
  const view = viewOf(home, gitDir);
  makeFolder(join(view.root, 'sets'), 0o755);
  replaceFile(join(view.root, OWNER), gitDir);
  return view;
}

export function listViews(home: string): CacheView[] {
  const roots = listPaths(inHome(home, 'views'));
  return roots.flatMap((root) => (lstatIfExists(join(root, 'sets'))?.isDirectory() ? { root } : []));
}

/** Whether the git folder that this view was made for is gone from its path. */
export function isOrphaned(home: string, view: CacheView): boolean {
  const gitDir = readIfExists(join(view.root, OWNER))?.toString();
  return gitDir !== undefined && viewOf(home, gitDir).root !== view.root;
}

/** Leaves the set in `view` intact. `source` has it intact, and the caller holds a claim on it. */
export async function addToView(
  context: Context,
  view: CacheView,
  source: CacheView,
  skills: readonly SetEntry[],
): Promise<void> {
  if ((await verifyIfChanged(context, view, skills)).length === 0) return;
  const set = setDigest(skills);
  const target = pathOf(view, 'sets', set);
  await withScratch(cacheOf(context.home), async (scratch) => {
    const tree = join(scratch, 'set');
    mkdirSync(tree);
    for (const { name, digest } of skills) {
      const from = join(pathOf(source, 'sets', set), name);
      await paced(linkTree(from, join(tree, name), filesOfSkill(source, digest, from), linkOrCopy), context.signal);
    }
    // A damaged copy makes way. A folder must be writable to be renamed.
    if (lstatIfExists(target)?.isDirectory()) chmodSync(target, 0o755);
    ignoring(MISSING, () => renameSync(target, join(scratch, 'damaged')));
    moveIn(tree, target);
  });
}

/** A mounted share, or another user's cache, cannot be linked from. */
function linkOrCopy(from: string, to: string, file: FileEntry): void {
  try {
    linkSync(from, to);
  } catch (error) {
    if (!hasCode(error, 'EXDEV', 'EPERM', 'EMLINK')) throw error;
    copyFileSync(from, to);
    chmodSync(to, fileMode(file));
  }
}
