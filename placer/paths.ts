// What a placement puts in the worktree: links, ignore rules and Claude Code's grant. Planning only reads.

import { posix } from 'node:path';
import type { Digest } from '../cache/digest.ts';
import { setPath } from '../machine/mount/mount-point.ts';
import { agentFolder } from '../resolver/agents.ts';
import type { Project } from '../resolver/project/project.ts';
import type { Worktree } from '../resolver/repository.ts';
import type { Context } from '../support/context.ts';
import type { CommandOptions } from '../support/programs.ts';
import { foldersToGrant } from './claude/grant.ts';
import { SETTINGS_FILE } from './claude/settings-file.ts';
import { isFree } from './hiding/hide.ts';
import { candidateFiles, planIgnores } from './hiding/rules.ts';
import { listTracked, locateFolder, planLinks } from './links.ts';
import type { Previous } from './records/files.ts';
import type { Link, PlacedSkill } from './records/format.ts';
import type { Ignores } from './records/owned.ts';

/** What is to be placed, and where. */
export interface PathsRequest {
  worktree: Worktree;
  /** Absent where only layers are placed. */
  project: Project | undefined;
  previous: Previous | undefined;
  agents: readonly string[];
  skills: PlacedSkill[];
  set: Digest | null;
  /** Whether an agent's start is to place this worktree again. */
  follow: boolean;
}

export interface Paths {
  links: Link[];
  /** The rules that hide the links, and with them these files. */
  ignores(files: readonly string[]): Ignores;
  /** Claude Code's settings file, if it is to get a grant, and the folders to name there. */
  grant?: { file: string; folders(): string[] };
}

export async function planPaths(
  context: Context,
  { worktree, previous, agents, skills, set }: PathsRequest,
  _options: CommandOptions,
): Promise<Paths> {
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
  const file = settingsFiles.find((file) => !tracked.includes(file));
  return {
    links,
    ignores: (files) => planIgnores(links, files, (file) => free.has(file)),
    // The folders are real paths, which are known only once the set is there.
    grant: file ? { file, folders: () => grantedFolders(context, previous, set) } : undefined,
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
