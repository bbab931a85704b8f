// What a command under `exec` must leave as it is, because a later placement, in any worktree, would obey the change.

import { existsSync, readdirSync, statSync } from 'node:fs';
import { dirname, isAbsolute, join } from 'node:path';
import { scriptFile, sourcedFile } from '../placer/hooks/script.ts';
import { readableRecords, stateFolder } from '../placer/records/files.ts';
import type { Worktree } from '../resolver/repository.ts';
import type { Context } from '../support/context.ts';
import { ignoring, UNREADABLE } from '../support/error.ts';
import { isWithin, realPath } from '../support/files.ts';
import type { Sandbox } from './arguments.ts';

/**
 * Each guarded worktree costs six mounts, and bubblewrap reads the whole mount table after each. With more than this,
 * the folder that holds a repository's linked git folders is made read-only as a whole.
 */
const MOST_GUARDED = 50;

export function guardedPaths(
  context: Context,
  own: Worktree,
  self: readonly string[],
): Pick<Sandbox, 'readOnly' | 'fixed'> {
  const { settings, settingsFile } = context;
  const records = readableRecords(context);
  const layers = [
    ...[settings, ...Object.values(settings.workspaces ?? {})].flatMap(({ skills_from }) => skills_from ?? []),
    ...records.flatMap(({ remembered }) => remembered.skillsFrom ?? []),
  ];
  // A worktree that remembers no option is placed the same with or without its record, so git may still remove it.
  const remembering = records.flatMap(({ worktree, remembered }) =>
    Object.keys(remembered).length > 0 ? worktree : [],
  );
  const crowd = remembering.length > MOST_GUARDED ? remembering.filter((each) => each.gitDir !== each.commonDir) : [];
  const worktrees = [own, ...remembering.filter((each) => !crowd.includes(each))];
  return {
    readOnly: [
      dirname(settingsFile),
      settingsFile,
      ...commandPaths(self).filter((path) => !isWithin(own.root, path)),
      ...[...new Set(layers)].flatMap(layerPaths),
      ...worktrees.flatMap(pointerFiles),
      ...crowd.map(({ gitDir }) => dirname(gitDir)),
      ...[own, ...records.map(({ worktree }) => worktree)].flatMap((each) => [scriptFile(each), sourcedFile(each)]),
    ],
    // The record in the home counts for as long as this folder is there.
    fixed: worktrees.map(stateFolder),
  };
}

/** Hooks run skillmount's own files outside the sandbox. A copy in the worktree stays writable, for builds there. */
function commandPaths(self: readonly string[]): string[] {
  return self.filter(isAbsolute).map((path) => realPath(path).replace(/(\/dist)\/cli\/main\.cjs$/, '$1'));
}

/** A layer, its skills, and every link in them, since a link may lead out of the layer. */
function layerPaths(layer: string): string[] {
  const children = ignoring(UNREADABLE, () => readdirSync(layer))?.map((name) => join(layer, name)) ?? [];
  const skills = children.filter((folder) => existsSync(join(folder, 'SKILL.md')));
  const seen = new Set<string>();
  return [layer, ...skills, ...skills.flatMap((skill) => linksBelow(skill, seen))];
}

function linksBelow(folder: string, seen: Set<string>): string[] {
  if (!ignoring(UNREADABLE, () => statSync(folder))?.isDirectory()) return [];
  const real = realPath(folder);
  if (seen.has(real)) return [];
  seen.add(real);
  return (ignoring(UNREADABLE, () => readdirSync(real, { withFileTypes: true })) ?? []).flatMap((entry) => {
    const path = join(real, entry.name);
    if (entry.isSymbolicLink()) return [path, ...linksBelow(path, seen)];
    return entry.isDirectory() ? linksBelow(path, seen) : [];
  });
}

/** These tie a linked worktree to its git folder, by which its record is found. */
function pointerFiles({ root, gitDir, commonDir }: Worktree): string[] {
  if (gitDir === join(root, '.git')) return [];
  return [join(root, '.git'), ...(gitDir === commonDir ? [] : [join(gitDir, 'gitdir'), join(gitDir, 'commondir')])];
}
