import { withClaim } from '../../cache/claims.ts';
import type { Context, Options } from '../../support/context.ts';
import { SkillmountError } from '../../support/error.ts';
import type { FromOptions } from '../fetch/suppliers.ts';
import type { Base } from '../project/base.ts';
import { knownNames } from '../project/change.ts';
import { loadProject, readCommits, readWorkingFiles } from '../project/read.ts';
import { locationOf, type Worktree } from '../repository.ts';
import { describeChanges, type Side, type SkillChange } from './changes.ts';

export interface DiffOptions extends Options, FromOptions {
  /** The ref or commit that has the old lock. Default: the base. */
  before?: string;
  /** The ref or commit that has the new lock. Default: the working copy. */
  after?: string;
  /** The skills to compare. Default: all. */
  skills?: string[];
}

export interface Diff {
  before: Base;
  /** Null for the working copy. */
  after: Base | null;
  changes: SkillChange[];
}

/** Compares the locks of two commits, or of a commit and the working copy. */
export async function diffLocks(
  context: Context,
  worktree: Worktree,
  { before, after }: Pick<Diff, 'before' | 'after'>,
  options: DiffOptions,
): Promise<Diff> {
  const [old, now] = await Promise.all([readSide(context, worktree, before), readSide(context, worktree, after)]);
  if (!old.hasLock && !now.hasLock)
    throw new SkillmountError('not-found', 'neither side has a lock', 'start with: skillmount add <source>');
  const both = { folder: '.', entries: [], pins: [...old.pins, ...now.pins] };
  const named = options.skills?.length ? knownNames(both, options.skills) : undefined;
  const chosen = (side: Side) => ({ ...side, pins: side.pins.filter(({ name }) => !named || named.has(name)) });
  const changes = await withClaim(context, 'all', () => describeChanges(context, chosen(old), chosen(now), options));
  return { before, after, changes };
}

async function readSide(context: Context, worktree: Worktree, at: Base | null): Promise<Side & { hasLock: boolean }> {
  const files = at ? (await readCommits(context, worktree, [at.commit])).get(at.commit) : readWorkingFiles(worktree);
  const project = files && (await loadProject(context, files, at ? `${at.ref}:` : ''));
  return { hasLock: Boolean(project), pins: project?.pins ?? [], location: locationOf(worktree, at?.commit) };
}
