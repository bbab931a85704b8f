import { type PrefixedDigest, prefixed } from '../cache/digest.ts';
import { type Base, hashText } from '../resolver/project/base.ts';
import { findUnreadManifests, manifestsAbove, readWorkingFiles } from '../resolver/project/read.ts';
import { openWorktree, type Worktree } from '../resolver/repository.ts';
import type { Context } from '../support/context.ts';
import { ignoring, SkillmountError } from '../support/error.ts';
import { unlinkIfExists } from '../support/files.ts';
import { carryOut } from './carry-out.ts';
import { adviseAddDir, type Problem } from './checks.ts';
import { upgradeRepository } from './hiding/upgrade.ts';
import type { Occasion } from './pins.ts';
import { type PlaceOptions, type Plan, planPlacement } from './plan.ts';
import { isUnplaced, unplacedMark, withWorktreeMutex } from './records/files.ts';
import type { Link, PlacedSkill, PlacementRecord } from './records/format.ts';
import { checkShadows } from './shadows.ts';

export type { PlaceOptions };

/** Names every commit and digest, so that a run can record what it ran with. */
export interface Placement {
  worktree: string;
  /** Null when there are no skills. */
  set: PrefixedDigest | null;
  /** Null for a trial, and in a repository that has no base. */
  base: Base | null;
  /** Whether this is a trial, by `--preview` or by an edit. */
  preview: boolean;
  /** Each path is from the worktree's root. */
  links: Link[];
  skills: PlacedSkill[];
  /** What keeps an agent from getting a skill, although the rest is placed. */
  problems: Problem[];
}

export type Placed = PlacementRecord & Pick<Placement, 'problems'>;

export async function place(context: Context, options: PlaceOptions): Promise<Placement> {
  // `each` changes only how the skills are linked, so it keeps a trial.
  const occasion = options.each ? 'again' : 'asked';
  return showPlacement(await placeOrFail(context, await openWorktree(context), options, occasion));
}

/** Places for a user who is waiting, and says what may surprise them. */
export async function placeOrFail(
  context: Context,
  worktree: Worktree,
  options: PlaceOptions,
  occasion: Occasion,
): Promise<Placed> {
  const placed = await placeWorktree(context, worktree, options, occasion);
  const unread = placed ? manifestsAbove(context, worktree) : await findUnreadManifests(context, worktree);
  for (const message of unread) context.warn('skipped', message);
  if (!placed) {
    throw new SkillmountError(
      'not-found',
      'there is nothing to place: the base has no .skillmount.yaml, and no layer is set',
      'pin a skill with skillmount add <source>, or pass --skills-from <dir>',
    );
  }
  if (placed.base && differsFromWorkingCopy(placed)) {
    const { ref, commit, upstream } = placed.base;
    const mend = ref === commit || upstream ? 'name another --base' : `bring ${ref} up to date`;
    context.warn(
      'base',
      `placed the lock of ${upstream ?? ref}, not the working copy's, which differs; to use that, ${mend} or pass --preview`,
    );
  }
  return placed;
}

/** Places again as a hook does. It keeps a trial, does nothing after `unplace`, and gives each problem as a warning. */
export async function refreshWorktree(
  context: Context,
  worktree: Worktree,
  options: PlaceOptions,
  accept?: (plan: Plan) => boolean,
): Promise<Placed | undefined> {
  const placed = await placeWorktree(context, worktree, options, 'hook', accept);
  warnOf(context, placed?.problems);
  return placed;
}

/**
 * Does nothing, and gives nothing, where the repository has no manifest, no layer and no earlier placement,
 * or where `accept` turns the plan down.
 */
export async function placeWorktree(
  context: Context,
  worktree: Worktree,
  options: PlaceOptions,
  occasion: Occasion,
  accept = (_: Plan) => true,
): Promise<Placed | undefined> {
  await upgradeRepository(context, worktree);
  return withWorktreeMutex(context, worktree, async () => {
    let placed: Placed | undefined;
    try {
      if (occasion === 'hook' && isUnplaced(worktree)) return undefined;
      const plan = await planPlacement(context, worktree, options, occasion);
      if (!plan || !accept(plan)) return undefined;
      const record = await carryOut(context, plan);
      unlinkIfExists(unplacedMark(worktree));
      adviseAddDir(context, record);
      placed = { ...record, problems: [...plan.wanted.problems, ...checkShadows(context, record)] };
      return placed;
    } finally {
      // The last placement stands, but it must not keep a skill that has since been blocked.
      if (!placed) await (await import('./withdraw.ts')).withdrawBlocked(context, worktree, options);
    }
  });
}

export function showPlacement({ worktree, set, base, preview, links, skills, problems }: Placed): Placement {
  return { worktree: worktree.root, set: set && prefixed(set), base, preview, links, skills, problems };
}

export function warnOf(context: Context, problems: readonly Problem[] = []): void {
  for (const { check, message, hint } of problems)
    context.warn(check === 'shadow' ? 'agent' : 'skipped', `${message}; ${hint}`);
}

export function differsFromWorkingCopy({ worktree, lockHash }: PlacementRecord): boolean {
  const lock = ignoring(['invalid-file', 'limit'], () => readWorkingFiles(worktree))?.lock;
  return lock !== undefined && hashText(lock) !== lockHash;
}
