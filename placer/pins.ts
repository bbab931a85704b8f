// Which pins count in a worktree: those of the base, or those of a trial.
//
// A trial is kept in the record, so nothing that is later written in the working copy can enter it. The working copy
// decides only how long the trial lasts.

import { isDeepStrictEqual } from 'node:util';
import { DEFAULT_AGENTS } from '../resolver/agents.ts';
import {
  type BaseMemory,
  type BaseProject,
  checkLockIsOnBase,
  type FoundBase,
  findBase,
  hashText,
  loadChecked,
} from '../resolver/project/base.ts';
import type { Project, ProjectFiles } from '../resolver/project/project.ts';
import { loadProject, readWorkingFiles } from '../resolver/project/read.ts';
import type { Worktree } from '../resolver/repository.ts';
import type { Context } from '../support/context.ts';
import { ignore, ignoring } from '../support/error.ts';
import type { PlacementRecord, Remembered, Trial } from './records/format.ts';

/**
 * Why a worktree is placed. `asked` is a plain `place`, which ends a trial. `again` keeps it. So does `hook`, which
 * also respects `unplace`. An edit starts or extends a trial, and brings the files as they were before it.
 */
export type Occasion = 'asked' | 'again' | 'hook' | { before: ProjectFiles | undefined };

export interface PinsRequest {
  occasion: Occasion;
  /** The placement to go on from. */
  last: PlacementRecord | undefined;
  /** The base that this call names. */
  base?: string;
  preview?: boolean;
}

export interface Pins extends BaseProject, Pick<FoundBase, 'memory' | 'diverged'> {
  trial?: Trial;
}

const NO_PROJECT: Project = { folder: '.', entries: [], pins: [] };

export async function readPins(context: Context, worktree: Worktree, request: PinsRequest): Promise<Pins> {
  const { occasion, last, base: given } = request;
  // Release 0.1.0 kept no memory, and went on from the last base.
  const memory = last?.baseMemory ?? { defaultBranch: last?.remembered.base ? undefined : last?.base?.ref };
  if (request.preview) {
    const files = readWorkingFiles(worktree);
    const { project, lockHash } = await loadChecked(context, { files });
    const trial = { project: project ?? NO_PROJECT, manifestHash: hashText(files?.manifest) };
    return { project, lockHash, trial, memory };
  }
  const found = await findBase(context, worktree, {
    ...memory,
    given,
    remembered: last?.remembered.base,
    likely: last?.base?.ref,
  });
  if (typeof occasion === 'object') return tryEdit(context, worktree, found, occasion.before, last?.trial);

  if (!last?.trial || occasion === 'asked' || given !== undefined) checkLockIsOnBase(worktree, found);
  else if (lasts(context, worktree, last.trial, last.lockHash, found))
    return tried(last.trial, last.lockHash, found.memory);
  return { ...(await loadChecked(context, found)), memory: found.memory, diverged: found.diverged };
}

/** `--agent` replaces the other two lists. */
export function agentsOf({ settings }: Context, { agents }: Remembered, project: Project | undefined): string[] {
  const lists = [project?.agents, settings.agents].filter((list) => list !== undefined);
  return agents ?? (lists.length > 0 ? [...new Set(lists.flat())] : DEFAULT_AGENTS);
}

function tried(trial: Trial, lockHash: string, memory: BaseMemory): Pins {
  return { project: trial.project, lockHash, trial, memory };
}

function lasts(context: Context, worktree: Worktree, trial: Trial, lockHash: string, { files }: FoundBase): boolean {
  const working = ignoring(['invalid-file', 'limit'], () => readWorkingFiles(worktree));
  const isLockTried = hashText(working?.lock) === lockHash;
  if (hashText(files?.lock) !== lockHash) {
    if (!isLockTried)
      context.warn('base', "the trial is over, as the working copy's lock is no longer the one that was tried");
    return isLockTried;
  }
  // The base has this lock, so only a change of the manifest, such as to `agents:`, can still be on trial.
  return (
    isLockTried &&
    hashText(working?.manifest) === trial.manifestHash &&
    hashText(files?.manifest) !== trial.manifestHash
  );
}

/**
 * The base's project with the changes that commands have made here: this edit's, and those already on trial. Whatever
 * else the working copy holds was edited by hand or committed off the base, and stays out.
 */
async function tryEdit(
  context: Context,
  worktree: Worktree,
  found: FoundBase,
  filesBefore: ProjectFiles | undefined,
  running: Trial | undefined,
): Promise<Pins> {
  const files = readWorkingFiles(worktree);
  const [lockHash, manifestHash] = [hashText(files?.lock), hashText(files?.manifest)];
  if (lockHash === hashText(found.files?.lock) && manifestHash === hashText(found.files?.manifest))
    return { ...(await loadChecked(context, found)), memory: found.memory };

  const [before = NO_PROJECT, after = NO_PROJECT, onBase] = await Promise.all(
    [filesBefore, files, found.files].map((each) => loadIfValid(context, each)),
  );
  // A project's first manifest has nothing on the base to differ from.
  const base = onBase ?? { ...after, pins: [] };
  const leftOut: string[] = [];
  const choose = <T>(name: string, part: (project: Project) => T): T => {
    const isAs = (other: Project) => isDeepStrictEqual(part(other), part(after));
    if (!isAs(before) || isAs(base) || (running && isAs(running.project))) return part(after);
    leftOut.push(name);
    return part(base);
  };
  const names = [...new Set([...after.pins, ...base.pins].map(({ name }) => name))];
  const project: Project = {
    folder: after.folder,
    entries: [],
    pins: names.flatMap((name) => choose(name, ({ pins }) => pins.find((pin) => pin.name === name)) ?? []),
    agents: choose('agents:', ({ agents }) => agents),
    writable: choose('writable:', ({ writable }) => writable),
  };
  if (leftOut.length > 0) {
    context.warn(
      'base',
      `the working copy also differs from the base in ${leftOut.join(', ')}, which this trial leaves out; to try all of it, run: skillmount place --preview`,
    );
  }
  return tried({ project, manifestHash }, lockHash, found.memory);
}

/** An edit may be the very repair of a file that cannot be read. */
async function loadIfValid(context: Context, files: ProjectFiles | undefined): Promise<Project | undefined> {
  const project = files && (await loadProject(context, files).catch(ignore(['invalid-file'])));
  // Pins are compared with those of the record, which has no undefined fields.
  return project && JSON.parse(JSON.stringify(project));
}
