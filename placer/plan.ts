// What a placement will do. Planning only reads, so whatever it refuses leaves the worktree as it was.

import { resolve } from 'node:path';
import { setDigest } from '../cache/digest.ts';
import { DEFAULT_AGENTS } from '../resolver/agents.ts';
import type { FromOptions } from '../resolver/fetch/suppliers.ts';
import { type BaseOptions, readBaseProject } from '../resolver/project/base.ts';
import type { Worktree } from '../resolver/repository.ts';
import type { Context, Options } from '../support/context.ts';
import { expandTilde } from '../support/env.ts';
import { SkillmountError } from '../support/error.ts';
import type { CommandOptions } from '../support/programs.ts';
import { type Paths, planPaths } from './paths.ts';
import { readRecord } from './records/files.ts';
import type { PlacementRecord, Remembered } from './records/format.ts';
import { layersOf, readWorktreeSet, type WorktreeSet } from './wanted.ts';

export interface PlaceOptions extends Options, BaseOptions, FromOptions, CommandOptions {
  /** Agent ids, in place of the manifest's. Remembered. */
  agents?: string[];
  /** Layers, after those in the settings. Remembered. */
  skillsFrom?: string[];
  /** Have an agent's start place this worktree again, by a hook that runs `command`. Remembered. */
  follow?: boolean;
  /** What `follow` is where it is neither given nor remembered. Default: false. The command passes true. */
  followByDefault?: boolean;
  /** Forget what this worktree remembers. */
  reset?: boolean;
}

export interface Plan {
  worktree: Worktree;
  /** Whether we see the worktree from inside a container that somebody else placed it for. */
  guest: boolean;
  agents: readonly string[];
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
): Promise<Plan | undefined> {
  const { preview = false } = options;
  const previous = readRecord(context, worktree);
  const kept = options.reset ? undefined : previous?.record;
  const remembered = remember(context, kept?.remembered, options);
  const source = await readBaseProject(context, worktree, { base: remembered.base, preview }, kept?.base?.ref);
  const { project, base = null, lockHash } = source;
  if (remembered.base && base) remembered.base = base.ref;
  const layers = layersOf(context, worktree, remembered);
  if (!project && layers.length === 0 && !previous) return undefined;

  const wanted = await readWorktreeSet(context, worktree, source, layers, previous, options);
  const { skills, entries } = wanted;
  const set = skills.length > 0 ? setDigest(entries) : null;
  const agents = remembered.agents ?? project?.agents ?? DEFAULT_AGENTS;
  const follow = remembered.follow ?? options.followByDefault ?? false;
  const paths = await planPaths(context, { worktree, project, previous, agents, skills, set, follow }, options);
  const { links } = paths;

  const { home, mountPoint } = previous?.guest ? previous.record : context;
  return {
    worktree,
    guest: previous?.guest ?? false,
    agents,
    wanted,
    previous: previous?.record,
    paths,
    next: { version: 1, worktree, home, mountPoint, remembered, base, preview, follow, lockHash, set, skills, links },
  };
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
