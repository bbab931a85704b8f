import { withClaim } from '../cache/claims.ts';
import type { PrefixedDigest } from '../cache/digest.ts';
import { prefixed } from '../cache/digest.ts';
import { type Base, hashLock } from '../resolver/project/base.ts';
import { readWorkingFiles } from '../resolver/project/read.ts';
import { openWorktree, type Worktree } from '../resolver/repository.ts';
import type { Context } from '../support/context.ts';
import { ignoring, SkillmountError } from '../support/error.ts';
import { applyPlan } from './apply.ts';
import { adviseAddDir } from './checks.ts';
import { upgradeRepository } from './hiding/upgrade.ts';
import { type PlaceOptions, planPlacement } from './plan.ts';
import { withWorktreeMutex } from './records/files.ts';
import type { Link, PlacedSkill, PlacementRecord } from './records/format.ts';
import { showSet } from './show.ts';

export type { PlaceOptions };

/** Names every commit and digest, so that a run can record what it ran with. */
export interface Placement {
  worktree: string;
  /** Null when there are no skills. */
  set: PrefixedDigest | null;
  /** Null for a preview, and in a repository that has no base. */
  base: Base | null;
  preview: boolean;
  /** Each path is from the worktree's root. */
  links: Link[];
  skills: PlacedSkill[];
}

export async function place(context: Context, options: PlaceOptions): Promise<Placement> {
  const record = await placeWorktree(context, await openWorktree(context), options);
  if (record?.base && differsFromWorkingCopy(record)) {
    const { ref, commit } = record.base;
    const mend = ref === commit ? 'name another --base' : `bring ${ref} up to date`;
    context.warn(
      'base',
      `placed the lock of ${ref}, not the working copy's, which differs; to use that, ${mend} or pass --preview`,
    );
  }
  if (record) return showPlacement(record);
  throw new SkillmountError(
    'not-found',
    'there is nothing to place: the base has no .skillmount.yaml, and no layer is set',
    'pin a skill with skillmount add <source> and commit it, or pass --skills-from <dir>',
  );
}

/** Places again as a hook does, without being asked. It keeps a trial, and leaves a worktree alone after `unplace`. */
export function refreshWorktree(
  context: Context,
  worktree: Worktree,
  options: PlaceOptions,
): Promise<PlacementRecord | undefined> {
  return placeWorktree(context, worktree, options);
}

/** Does nothing, and gives nothing, where the repository has no manifest, no layer and no earlier placement. */
export async function placeWorktree(
  context: Context,
  worktree: Worktree,
  options: PlaceOptions,
): Promise<PlacementRecord | undefined> {
  await upgradeRepository(context, worktree);
  return withWorktreeMutex(context, worktree, async () => {
    const plan = await planPlacement(context, worktree, options);
    if (!plan) return undefined;
    const { set } = plan.next;
    const digests = set ? [set, ...plan.wanted.entries.map(({ digest }) => digest)] : [];
    return withClaim(context, digests, async () => {
      if (set) await showSet(context, plan.wanted);
      context.signal?.throwIfAborted();
      const record = await applyPlan(context, plan);
      adviseAddDir(context, plan.agents, record);
      return record;
    });
  });
}

export function showPlacement({ worktree, set, base, preview, links, skills }: PlacementRecord): Placement {
  return { worktree: worktree.root, set: set && prefixed(set), base, preview, links, skills };
}

export function differsFromWorkingCopy({ worktree, lockHash }: PlacementRecord): boolean {
  const files = ignoring(['invalid-file', 'limit'], () => readWorkingFiles(worktree));
  return files?.lock !== undefined && hashLock(files) !== lockHash;
}
