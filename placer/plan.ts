// What a placement will do. Planning only reads, so whatever it refuses leaves the worktree as it was.

import { resolve } from 'node:path';
import { setDigest } from '../cache/digest.ts';
import type { FromOptions } from '../resolver/fetch/suppliers.ts';
import type { BaseOptions } from '../resolver/project/base.ts';
import type { Worktree } from '../resolver/repository.ts';
import type { Context, Options } from '../support/context.ts';
import { expandTilde } from '../support/env.ts';
import { recoverable, SkillmountError } from '../support/error.ts';
import { pause } from '../support/pause.ts';
import type { CommandOptions } from '../support/programs.ts';
import { count } from '../support/text.ts';
import { type Paths, type PathsRequest, planPaths } from './paths.ts';
import { agentsOf, type Occasion, readPins } from './pins.ts';
import { readRecord } from './records/files.ts';
import type { Clash, PlacementRecord, Remembered } from './records/format.ts';
import { entriesOf, layersOf, readWorktreeSet, showClash, type WorktreeSet } from './wanted.ts';

export interface PlaceOptions extends Options, BaseOptions, FromOptions, CommandOptions {
  /** Agent ids, in place of those in the manifest and the settings. Remembered. */
  agents?: string[];
  /** Layers, after those in the settings. Remembered. */
  skillsFrom?: string[];
  /** Have an agent's start place this worktree again, by a hook that runs `command`. Remembered. */
  follow?: boolean;
  /** What `follow` is where it is neither given nor remembered. Default: false. The command passes true. */
  followByDefault?: boolean;
  /** One link for each skill, so that the project's own skills can go beside them. */
  each?: boolean;
  /** Forget what this worktree remembers. */
  reset?: boolean;
}

export interface Plan {
  worktree: Worktree;
  /** Whether we see the worktree from inside a container that somebody else placed it for. */
  guest: boolean;
  wanted: WorktreeSet;
  previous: PlacementRecord | undefined;
  paths: Paths;
  next: Omit<PlacementRecord, 'owned'>;
}

/** Gives nothing where the repository has no manifest, no layer and no earlier placement. */
export async function planPlacement(
  context: Context,
  worktree: Worktree,
  options: PlaceOptions,
  occasion: Occasion,
): Promise<Plan | undefined> {
  await pause();
  const previous = readRecord(context, worktree);
  await pause();
  const last = options.reset ? undefined : previous?.record;
  const remembered = remember(context, last?.remembered, options);
  const pins = await readPins(context, worktree, { ...options, occasion, last });
  await pause();
  const { project, base = null, lockHash, trial, memory: baseMemory } = pins;
  // HEAD is remembered as the commit that it is now.
  if (options.base && base) remembered.base = base.ref;
  const layers = layersOf(context, worktree, remembered);
  if (!project && layers.length === 0 && !previous) return undefined;

  const given = options.skillsFrom ? remembered.skillsFrom : undefined;
  const all = await readWorktreeSet(context, worktree, pins, { layers, given, previous }, options);
  await pause();
  const agents = agentsOf(context, remembered, project);
  const follow = remembered.follow ?? followsByDefault(options, occasion, last);
  const request = { worktree, project, previous, agents, follow, each: options.each, command: options.command };
  const { wanted, set, paths, clashes } = await fitSet(context, all, request);

  context.trace(
    `plan: ${count(wanted.skills.length, 'skill')} and ${count(paths.links.length, 'link')}, from ${trial ? 'a trial' : (base?.ref ?? 'no base')}`,
  );

  const { home, mountPoint } = previous?.guest ? previous.record : context;
  const origin = { base, baseMemory, preview: trial !== undefined, trial, lockHash };
  const contents = { agents, writable: project?.writable, set, skills: wanted.skills, clashes, links: paths.links };
  const next = { version: 1 as const, worktree, home, mountPoint, remembered, follow, ...origin, ...contents };
  return { worktree, guest: previous?.guest ?? false, wanted, previous: previous?.record, paths, next };
}

/** Plans the paths of a set, less each skill of a layer that has the name of one of the project's own. */
async function fitSet(context: Context, all: WorktreeSet, request: Omit<PathsRequest, 'skills' | 'set'>) {
  const clashes: Clash[] = [];
  for (;;) {
    const skills = all.skills.filter(
      (skill) => !clashes.some(({ path }) => skill.origin === 'layer' && skill.path === path),
    );
    const entries = entriesOf(skills);
    const set = skills.length > 0 ? setDigest(entries) : null;
    const wanted = { ...all, skills, entries, problems: [...all.problems, ...clashes.map(showClash)] };
    try {
      return { wanted, set, clashes, paths: await planPaths(context, { ...request, skills, set }) };
    } catch (error) {
      const { cause, message, hint } = recoverable(error);
      const skill = skills.find((each) => each === cause && each.origin === 'layer');
      if (!skill) throw error;
      clashes.push({ path: skill.path, message, hint });
    }
  }
}

/** Only a plain `place` changes whether a worktree follows, and a hook never makes a placed one start to. */
function followsByDefault(
  { followByDefault = false }: PlaceOptions,
  occasion: Occasion,
  last: PlacementRecord | undefined,
): boolean {
  if (!last || occasion === 'asked') return followByDefault;
  return last.follow ?? (occasion !== 'hook' && followByDefault);
}

function remember(context: Context, kept: Remembered | undefined, options: PlaceOptions): Remembered {
  if (options.preview && options.base !== undefined)
    throw new SkillmountError('usage', '--preview reads the working copy, so it takes no --base', 'pass one of them');
  if (options.agents?.length === 0)
    throw new SkillmountError('usage', 'the list of agents is empty', "name one, or leave it out for the manifest's");
  return {
    base: options.base ?? kept?.base,
    agents: options.agents?.flatMap((ids) => ids.split(',')) ?? kept?.agents,
    skillsFrom:
      options.skillsFrom?.map((layer) => resolve(context.cwd, expandTilde(layer, context.env))) ?? kept?.skillsFrom,
    follow: options.follow ?? kept?.follow,
  };
}
