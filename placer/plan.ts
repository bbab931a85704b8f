// What a placement will do. Planning only reads, so whatever it refuses leaves the worktree as it was.

import { posix, resolve } from 'node:path';
import type { Digest } from '../cache/digest.ts';
import { setDigest } from '../cache/digest.ts';
import { setPath } from '../machine/mount/mount-point.ts';
import { agentFolder, DEFAULT_AGENTS } from '../resolver/agents.ts';
import type { FromOptions } from '../resolver/fetch/suppliers.ts';
import { type BaseOptions, readBaseProject } from '../resolver/project/base.ts';
import type { Worktree } from '../resolver/repository.ts';
import type { Context, Options } from '../support/context.ts';
import { expandTilde } from '../support/env.ts';
import { SkillmountError } from '../support/error.ts';
import { foldersToGrant } from './claude/grant.ts';
import { SETTINGS_FILE } from './claude/settings-file.ts';
import { isFree } from './hiding/hide.ts';
import { candidateFiles, planIgnores } from './hiding/rules.ts';
import { listTracked, locateFolder, planLinks } from './links.ts';
import { type Previous, readRecord } from './records/files.ts';
import type { Ignores, Link, PlacedSkill, PlacementRecord, Remembered } from './records/format.ts';
import { layersOf, readWorktreeSet, type WorktreeSet } from './wanted.ts';

export interface PlaceOptions extends Options, BaseOptions, FromOptions {
  /** Agent ids, in place of the manifest's. Remembered. */
  agents?: string[];
  /** Layers, after those in the settings. Remembered. */
  skillsFrom?: string[];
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
  /** The rules that hide the links, and with them these files. */
  ignores(files: readonly string[]): Ignores;
  next: Omit<PlacementRecord, 'owned'>;
  /** Claude Code's settings file, if it is to get a grant, and the folders to name there. */
  grant: { file: string; folders(): string[] } | undefined;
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
  const { links, ignores, settingsFile } = await planPaths(context, worktree, agents, skills, set);

  const { home, mountPoint } = previous?.guest ? previous.record : context;
  return {
    worktree,
    guest: previous?.guest ?? false,
    agents,
    wanted,
    previous: previous?.record,
    ignores,
    next: { version: 1, worktree, home, mountPoint, remembered, base, preview, lockHash, set, skills, links },
    // The folders are real paths, which are known only once the set is there.
    grant:
      set && settingsFile ? { file: settingsFile, folders: () => grantedFolders(context, previous, set) } : undefined,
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
  };
}

async function planPaths(
  context: Context,
  worktree: Worktree,
  agents: readonly string[],
  skills: PlacedSkill[],
  set: Digest | null,
): Promise<{ links: Link[]; ignores: Plan['ignores']; settingsFile?: string }> {
  const named = agents.map(agentFolder);
  if (!set || named.length === 0) return { links: [], ignores: () => ({}) };
  const folders = [...new Set(named.map((folder) => locateFolder(worktree, folder)))];
  const settingsFiles = wantsGrant(context, agents) ? [`${locateFolder(worktree, '.claude')}/${SETTINGS_FILE}`] : [];
  const paths = [...folders, ...settingsFiles];
  const ignoreFiles = candidateFiles(paths.map((path) => posix.dirname(path)));
  const tracked = await listTracked(context, worktree, [...paths, ...ignoreFiles]);
  const links: Link[] = [];
  for (const folder of folders)
    links.push(...(await planLinks(worktree, folder, tracked, skills, setPath(context, set))));
  const free = new Set(ignoreFiles.filter((file) => isFree(worktree, file, tracked)));
  return {
    links,
    ignores: (files) => planIgnores(links, files, (file) => free.has(file)),
    settingsFile: settingsFiles.find((file) => !tracked.includes(file)),
  };
}

export function wantsGrant({ settings }: Context, agents: readonly string[]): boolean {
  return agents.includes('claude-code') && settings.claude_grant !== false;
}

function grantedFolders(context: Context, previous: Previous | undefined, set: Digest): string[] {
  const host = previous?.guest ? previous.record : undefined;
  const standing = host?.set === set ? host.owned.grants[0]?.folders : undefined;
  return standing ?? foldersToGrant(host?.home ?? context.home, context.mountPoint, set);
}
