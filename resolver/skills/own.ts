// A skill cannot be pinned from a folder that skillmount places into: the link would have to replace its only copy.
import { join } from 'node:path';
import type { Context } from '../../support/context.ts';
import { SkillmountError } from '../../support/error.ts';
import { isWithin, realPath } from '../../support/files.ts';
import { agentFolder, DEFAULT_AGENTS } from '../agents.ts';
import type { Worktree } from '../repository.ts';

/** Refuses absolute `folders` that lie in the skills folder of one of the project's agents, or of the user's. */
export function checkNotPlacedInto(
  { settings }: Context,
  { root }: Worktree,
  agents: readonly string[] = DEFAULT_AGENTS,
  folders: readonly string[],
): void {
  for (const placed of new Set([...agents, ...(settings.agents ?? [])].map(agentFolder))) {
    const absolute = join(root, placed);
    if (folders.some((folder) => isWithin(absolute, folder) || isWithin(realPath(absolute), realPath(folder))))
      throw new SkillmountError(
        'conflict',
        `${placed} is where skillmount places skills, so it cannot be a source of them`,
        'an agent reads the skills that are committed there without a pin; to pin them, move them to another folder first',
      );
  }
}
