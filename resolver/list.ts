import { describeSkill } from '../cache/describe.ts';
import { storeOf } from '../cache/store.ts';
import { type Options, withContext } from '../support/context.ts';
import { readWorkingProject } from './project/edit.ts';
import { disagreements, type PinnedSkill, showPin } from './project/project.ts';
import { openWorktree } from './repository.ts';

export interface ListedSkill extends PinnedSkill {
  /** Null until the skill is in the cache: `list` never uses the network. */
  description: string | null;
}

/** The working copy's pins. */
export function list(options: Options = {}): Promise<{ skills: ListedSkill[] }> {
  return withContext(options, async (context) => {
    const project = await readWorkingProject(context, await openWorktree(context));
    for (const { name = '', message } of disagreements(project))
      context.warn(`${message}; run: skillmount update ${name}`.trim());
    const store = storeOf(context.home);
    return {
      skills: project.pins.map((pin) => ({ ...showPin(pin), description: describeSkill(store, pin.digest) ?? null })),
    };
  });
}
