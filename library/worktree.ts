// The operations that put a set in front of an agent.
import type { WatchOptions } from '../placer/watch.ts';
import { operation } from './operation.ts';

export type { Problem } from '../placer/checks.ts';
export type { HookResult } from '../placer/hooks/install.ts';
export type { Placement, PlaceOptions } from '../placer/place.ts';
export type { Placements, WorktreeFailure } from '../placer/place-all.ts';
export type { Link, PlacedSkill, Remembered } from '../placer/records/format.ts';
export type { Status, Statuses } from '../placer/status.ts';
export type { Unplaced } from '../placer/unplace.ts';
export type { Base } from '../resolver/project/base.ts';
export type { ContainerArgs, ContainerMount, ContainerOptions } from '../sandbox/container-args.ts';
export type { ExecOptions, Executed } from '../sandbox/exec.ts';
export type { TrialOptions, Tried } from './edit.ts';
export type { WatchOptions };

/** Links the worktree to the skills that its base pins, fetching what the cache lacks. */
export const place = operation(async () => (await import('../placer/place.ts')).place);

/** Places again every worktree of this repository that has been placed, each with the options that it remembers. */
export const placeAll = operation(async () => (await import('../placer/place-all.ts')).placeAll);

/** Places, and again whenever a layer is edited or the base moves, until the signal aborts or the worktree is unplaced. */
export function watch(options: WatchOptions): Promise<void> {
  return operation(async () => (await import('../placer/watch.ts')).watch)(options).catch((error) => {
    if (!options.signal?.aborted) throw error;
  });
}

/** Takes out all that `place` put in: links, grant, ignore rules and record. No hook then places it again. */
export const unplace = operation(async () => (await import('../placer/unplace.ts')).unplace);

/** Unplaces every worktree of this repository. */
export const unplaceAll = operation(async () => (await import('../placer/unplace.ts')).unplaceAll);

/** What is placed in a worktree, and whether an agent gets just what the base pins. A problem is a result, not an error. */
export const status = operation(async () => (await import('../placer/status.ts')).status);

/** The status of every worktree of this repository. */
export const statusAll = operation(async () => (await import('../placer/status.ts')).statusAll);

/** Places, and has git place each worktree again when it moves it. */
export const installHook = operation(async () => (await import('../placer/hooks/install.ts')).installHook);

/** Takes the git hooks out again. */
export const uninstallHook = operation(async () => (await import('../placer/hooks/install.ts')).uninstallHook);

/** What the git hooks run: `place`, except that a repository with nothing to place is no error. */
export const runHook = operation(async () => (await import('../placer/hooks/run.ts')).runHook);

/** What an agent's start hook runs: places the worktree again, if it follows and no agent is using its skills. */
export const startSession = operation(async () => (await import('../placer/session/start.ts')).startSession);

/** Places, then runs a command that can read its set but not write it, and can see nothing else of skillmount's home. */
export const exec = operation(async () => (await import('../sandbox/exec.ts')).exec);

/** What a container needs to see this worktree with its skills, read-only, under any uid. */
export const containerArgs = operation(async () => (await import('../sandbox/container-args.ts')).containerArgs);
