// A writable skill is a copy in the worktree's git folder. There no tool takes it for the project's own, Gemini CLI
// does not take it for ignored, and `exec` and a container have it at the same path. Beside the copies lie links to the
// set's other skills, so that `../` still leads to a sibling.

import { join } from 'node:path';
import type { Worktree } from '../../resolver/repository.ts';
import { lstatIfExists } from '../../support/files.ts';

export function copiesFolder({ gitDir }: Worktree): string {
  return join(gitDir, 'skillmount-writable');
}

export function hasCopies(worktree: Worktree): boolean {
  return lstatIfExists(copiesFolder(worktree))?.isDirectory() ?? false;
}
