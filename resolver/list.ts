import { cacheOf, has } from '../cache/layout.ts';
import type { Context } from '../support/context.ts';
import { memoize } from '../support/memo.ts';
import { mapInSteps, paced } from '../support/pause.ts';
import { readWorkingProject } from './project/edit.ts';
import { disagreements, type Pin, type PinnedSkill, showPin } from './project/project.ts';
import { openWorktree } from './repository.ts';

export interface ListedSkill extends PinnedSkill {
  /** Null until the skill is in the cache: `list` never uses the network. */
  description: string | null;
}

export async function list(context: Context): Promise<{ skills: ListedSkill[] }> {
  const project = await readWorkingProject(context, await openWorktree(context));
  for (const { name = '', message } of disagreements(project))
    context.warn('out-of-date', `${message}; run: skillmount update ${name}`.trim());
  const descriptions = await describeCached(context, project.pins);
  return { skills: project.pins.map((pin) => ({ ...showPin(pin), description: descriptions[pin.digest] ?? null })) };
}

async function describeCached({ home }: Context, pins: readonly Pin[]): Promise<Record<string, string | undefined>> {
  const cache = cacheOf(home);
  const cached = pins.map(({ digest }) => digest).filter((digest) => has(cache, 'skills', digest));
  const describe = async () => {
    const { describeSkill } = await import('../cache/describe.ts');
    return Object.fromEntries(await paced(mapInSteps(cached, (digest) => [digest, describeSkill(cache, digest)])));
  };
  // A damaged skill has no description until it is repaired.
  return memoize(home, ['descriptions', cached], describe, (found) => Object.values(found).every(Boolean));
}
