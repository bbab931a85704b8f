// What a placement puts in the worktree: links, ignore rules, and the agents' grant and hooks. Planning only reads.

import { join, posix, sep } from 'node:path';
import type { Digest } from '../cache/digest.ts';
import { setPath } from '../machine/mount/mount-point.ts';
import { agentFolder } from '../resolver/agents.ts';
import type { Project } from '../resolver/project/project.ts';
import type { Worktree } from '../resolver/repository.ts';
import type { Context } from '../support/context.ts';
import { ignoring } from '../support/error.ts';
import { lstatIfExists } from '../support/files.ts';
import type { CommandOptions } from '../support/programs.ts';
import { groupBy } from '../support/text.ts';
import { foldersToGrant } from './claude/grant.ts';
import { SETTINGS_FILE } from './claude/settings-file.ts';
import { isFree } from './hiding/hide.ts';
import { candidateFiles, planIgnores } from './hiding/rules.ts';
import { isOurLink, type Linkable, listTracked, locateFolder, planLinks } from './links.ts';
import type { Previous } from './records/files.ts';
import type { Access, Ignores, Link, PlacedSkill } from './records/format.ts';
import { claudeHook, extensionFolder, piExtension, readExtension } from './session/hooks.ts';
import { chooseCopiesFolder, type Writable } from './writable/folder.ts';

/** What is to be placed, and where. */
export interface PathsRequest extends CommandOptions {
  worktree: Worktree;
  /** Absent where only layers are placed. */
  project: Project | undefined;
  previous: Previous | undefined;
  agents: readonly string[];
  skills: PlacedSkill[];
  set: Digest | null;
  /** Whether an agent's start is to place this worktree again. */
  follow: boolean;
  /** Link skill by skill, even in a folder that is free. */
  each?: boolean;
}

export interface Paths {
  links: Link[];
  writable?: Writable;
  /** The rules that hide the links, and with them these files. */
  ignores(files: readonly string[]): Ignores;
  /** Claude Code's settings file, if it is to get a grant. Its real folders are known only once the set is there. */
  grant?: { file: string; access(): Access };
  /** The extension that pi runs when it starts, and the link by which pi finds it. */
  extension?: { link: Link; text: string };
}

export async function planPaths(context: Context, request: PathsRequest): Promise<Paths> {
  const { worktree, agents, skills, set, follow } = request;
  const named = agents.map((id) => ({ id, folder: agentFolder(id) }));
  if (!set || named.length === 0) return { links: [], ignores: () => ({}) };
  const readers = groupBy(named, ({ folder }) => locateFolder(worktree, folder));
  const settingsFiles = wantsGrant(context, agents) ? [`${locateFolder(worktree, '.claude')}/${SETTINGS_FILE}`] : [];
  const extension = follow && agents.includes('pi') ? planExtension(context, request) : undefined;
  const paths = [...readers.keys(), ...settingsFiles, ...(extension ? [posix.dirname(extension.link.path)] : [])];
  const ignoreFiles = candidateFiles(paths.map((path) => posix.dirname(path)));
  const tracked = await listTracked(context, worktree, [...paths, ...ignoreFiles]);

  const writable = chooseWritable(context, request);
  const setFolder = setPath(context, set);
  const links: Link[] = [];
  for (const [folder, group] of readers) {
    const linkable = listLinkable(
      skills,
      group.map(({ id }) => id),
      (name) => `${writable?.names.includes(name) ? writable.copies.path : setFolder}${sep}${name}`,
    );
    const showsSet = linkable.length === skills.length && !linkable.some(({ isPart }) => isPart);
    const isPlain = showsSet && !request.each && !writable;
    links.push(...(await planLinks(worktree, folder, tracked, linkable, isPlain ? setFolder : undefined)));
  }

  const free = new Set(ignoreFiles.filter((file) => isFree(worktree, file, tracked)));
  const file = settingsFiles.find((file) => !tracked.includes(file));
  return {
    links,
    writable,
    extension,
    ignores: (files) => planIgnores(extension ? [...links, extension.link] : links, files, (file) => free.has(file)),
    grant: file ? { file, access: () => planAccess(context, request, set, writable) } : undefined,
  };
}

export function wantsGrant({ settings }: Context, agents: readonly string[]): boolean {
  return agents.includes('claude-code') && settings.claude_grant !== false;
}

/** Claude Code loads a plugin whole, and other agents get its skills. In a clash of names a plain pin comes first. */
function listLinkable(skills: PlacedSkill[], agents: string[], folderOf: (name: string) => string): Linkable[] {
  const partsOf = (skill: PlacedSkill) => (skill.origin === 'lock' ? skill.plugin?.skills : undefined);
  const wholes = skills
    .filter((skill) => !partsOf(skill) || agents.includes('claude-code'))
    .map((skill) => ({ name: skill.name, target: folderOf(skill.name), skill }));
  const parts = (agents.some((id) => id !== 'claude-code') ? skills : []).flatMap((skill) =>
    Object.entries(partsOf(skill) ?? {}).map(([name, path]) => ({
      name,
      target: join(folderOf(skill.name), path),
      skill,
      isPart: true,
    })),
  );
  return Array.from(groupBy([...wholes, ...parts], ({ name }) => name).values(), ([first]) => first);
}

function chooseWritable({ home, warn }: Context, request: PathsRequest): Writable | undefined {
  const { worktree, project, previous, agents, skills } = request;
  const names = [...new Set(project?.writable)].filter((name) => {
    const isPlaced = skills.some((skill) => skill.name === name);
    if (!isPlaced) warn('skipped', `the manifest lists ${name} as writable, but there is no such skill`);
    return isPlaced;
  });
  if (names.length === 0) return undefined;
  return { names, copies: chooseCopiesFolder(previous?.guest ? previous.record.home : home, worktree, agents) };
}

function planAccess(context: Context, request: PathsRequest, set: Digest, writable: Writable | undefined): Access {
  const { worktree, previous, follow } = request;
  // A guest keeps the host's folders and hook, since its own paths mean nothing outside the container.
  const host = previous?.guest ? previous.record : undefined;
  const standing = host?.owned.grants[0];
  const folders = host?.set === set ? standing?.folders : undefined;
  return {
    folders: folders ?? foldersToGrant(host?.home ?? context.home, context.mountPoint, set),
    writable: writable?.copies.path,
    linked: join(worktree.root, agentFolder('claude-code')),
    hook: follow ? (host ? standing?.hook : claudeHook(context, request)) : undefined,
  };
}

/** The user's own extension of that name stays, and a folder that leads out of the worktree is never written to. */
function planExtension(context: Context, { worktree, previous, command }: PathsRequest) {
  const folder = ignoring(['conflict'], () => locateFolder(worktree, '.pi/extensions'));
  const path = `${folder}/skillmount`;
  const isTaken = lstatIfExists(join(worktree.root, path)) && !isOurLink(join(worktree.root, path));
  const text = previous?.guest ? readExtension(worktree) : piExtension(context, { command });
  return folder && text && !isTaken ? { link: { path, target: extensionFolder(worktree) }, text } : undefined;
}
