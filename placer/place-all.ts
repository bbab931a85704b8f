import { existsSync } from 'node:fs';
import { openRepository, reopenWorktree, type Worktree } from '../resolver/repository.ts';
import type { Context } from '../support/context.ts';
import { type ErrorCode, recoverable } from '../support/error.ts';
import { mapParallel } from '../support/parallel.ts';
import { compare } from '../support/text.ts';
import { type Placement, type PlaceOptions, placeWorktree, showPlacement } from './place.ts';
import { listRecordFiles, readLiveRecord, readRecord, stateFolder, worktreesOf } from './records/files.ts';

/** One worktree's failure does not hold back the others. */
export interface WorktreeFailure {
  worktree: string;
  code: ErrorCode;
  message: string;
  hint: string;
}

export interface Placements {
  placements: Placement[];
  failures: WorktreeFailure[];
}

export async function placeAll(given: Context, options: PlaceOptions): Promise<Placements> {
  const context = { ...given, intact: new Set<string>() };
  const worktrees = await placedWorktrees(context, await openRepository(context));
  const { results, failures } = await inEach(worktrees, (worktree) =>
    placeWorktree(context, worktree, options, 'again'),
  );
  return { placements: results.map(showPlacement), failures };
}

/** The first worktree goes alone, since what it fetches, links and verifies usually serves all the others. */
export async function inEach<T>(
  worktrees: readonly Worktree[],
  action: (worktree: Worktree) => Promise<T | undefined>,
): Promise<{ results: T[]; failures: WorktreeFailure[] }> {
  const failures: WorktreeFailure[] = [];
  const attempt = (worktree: Worktree) =>
    action(worktree).catch((cause) => {
      const { code, message, hint } = recoverable(cause);
      failures.push({ worktree: worktree.root, code, message, hint });
      return undefined;
    });
  const [first, ...rest] = worktrees.toSorted((a, b) => compare(a.root, b.root));
  const results = [first && (await attempt(first)), ...(await mapParallel(rest, attempt))];
  return { results: results.filter((result) => result !== undefined), failures };
}

async function placedWorktrees(context: Context, repository: Worktree): Promise<Worktree[]> {
  const { commonDir } = repository;
  const found = listRecordFiles(context)
    .flatMap((file) => readLiveRecord(file)?.worktree ?? [])
    .filter((worktree) => worktree.commonDir === commonDir);
  // The home knows a repository that has moved by its old path. Each git folder still has its copy of the record.
  const recorded = new Set(found.map(({ gitDir }) => gitDir));
  for (const expected of worktreesOf(repository)) {
    const { gitDir } = expected;
    if (recorded.has(gitDir) || !existsSync(stateFolder(expected))) continue;
    if (readRecord(context, expected)?.record.home !== context.home) continue;
    const actual = await reopenWorktree(context, expected.root);
    if (actual?.gitDir === gitDir) found.push(actual);
    else
      context.warn(
        'skipped',
        `skipped ${expected.root}, which does not lead here; if it has moved, run: git worktree repair`,
      );
  }
  return found;
}
