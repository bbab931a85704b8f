// Which agents are running in a worktree. Each has an empty file that is named after its process.

import { join } from 'node:path';
import type { Worktree } from '../../resolver/repository.ts';
import { listIfExists, listPaths, removeTree } from '../../support/files.ts';
import { isAbandoned, ownedName } from '../../support/owner.ts';
import { createFile, makeRealFolder } from '../../support/write.ts';
import { stateFolder } from '../records/files.ts';

export function hasOtherSession(worktree: Worktree, pid: number): boolean {
  const folder = sessionsFolder(worktree);
  return listIfExists(folder).some((name) => name.split('-')[1] !== String(pid) && !isAbandoned(join(folder, name)));
}

/** Gives the file that it leaves, and removes those of agents that have ended. */
export function noteSession(worktree: Worktree, pid: number): string {
  const folder = sessionsFolder(worktree);
  for (const each of [stateFolder(worktree), folder]) makeRealFolder(each);
  for (const ended of listPaths(folder).filter(isAbandoned)) removeTree(ended);
  const file = join(folder, ownedName(pid));
  createFile(file, '');
  return file;
}

function sessionsFolder(worktree: Worktree): string {
  return join(stateFolder(worktree), 'sessions');
}
