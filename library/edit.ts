import { upgradeRepository } from '../placer/hiding/upgrade.ts';
import { type Placement, type PlaceOptions, placeWorktree, showPlacement } from '../placer/place.ts';
import type { ProjectFiles } from '../resolver/project/project.ts';
import { readWorkingFiles } from '../resolver/project/read.ts';
import { openWorktree, type Worktree } from '../resolver/repository.ts';
import type { Context } from '../support/context.ts';
import { type ErrorCode, recoverable } from '../support/error.ts';
import type { Implementation } from './operation.ts';

export interface TrialOptions extends Pick<PlaceOptions, 'command' | 'followByDefault'> {
  /** Place the result in this worktree, as a trial. Default: false. The command passes true. */
  place?: boolean;
}

/** With `place`, the result of an edit has one of these. */
export interface Tried {
  placement?: Placement;
  /** Why the result could not be placed. The edit stands all the same. */
  notPlaced?: { code: ErrorCode; message: string; hint: string };
}

/** What every operation that edits the manifest and the lock does around its edit. */
export function editing<O extends object, R>(
  edit: (context: Context, options: O, worktree: Worktree) => Promise<R>,
): Implementation<O & TrialOptions, R & Tried> {
  return async (given, options) => {
    const context = { ...given, intact: new Set<string>() };
    const worktree = await openWorktree(context);
    const isDry = 'dryRun' in options && options.dryRun;
    if (!isDry) await upgradeRepository(context, worktree);
    const before = readWorkingFiles(worktree);
    const result = await edit(context, options, worktree);
    return { ...result, ...(options.place && !isDry ? await placeTrial(context, worktree, options, before) : {}) };
  };
}

async function placeTrial(
  context: Context,
  worktree: Worktree,
  { command, followByDefault }: TrialOptions,
  before: ProjectFiles | undefined,
): Promise<Tried> {
  try {
    const placed = await placeWorktree(context, worktree, { command, followByDefault }, { before });
    return placed ? { placement: showPlacement(placed) } : {};
  } catch (cause) {
    const { code, message, hint } = recoverable(cause);
    return { notPlaced: { code, message, hint } };
  }
}
