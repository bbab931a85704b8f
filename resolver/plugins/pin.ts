import { cacheOf, has, pathOf, readSkillIndex } from '../../cache/layout.ts';
import type { Context } from '../../support/context.ts';
import { ignore, MISSING, SkillmountError } from '../../support/error.ts';
import { type PinOptions, pinSkills } from '../pin.ts';
import type { Pin } from '../project/project.ts';
import type { ProjectLocation } from '../repository.ts';
import type { SkillTree } from '../skills/steps.ts';
import { folderTree } from '../source/folder.ts';
import type { OpenSource } from '../source/open.ts';
import { withPlugin } from './contents.ts';
import { describeRun, findRuns, type PluginRun } from './runs.ts';

export interface PinPluginOptions extends PinOptions {
  /** Asked before a plugin that runs anything new is pinned, after a warning for each such thing. Default: yes. */
  confirm?: (plugin: string, runs: PluginRun[]) => Promise<boolean>;
}

/** Builds a whole plugin from an open source, caches it, and gives its pin. */
export function pinPlugin(
  context: Context,
  location: ProjectLocation,
  opened: OpenSource,
  name: string,
  { confirm, ...options }: PinPluginOptions,
): Promise<Pin> {
  return withPlugin(context, location, opened, { name }, async (order) => {
    const previous = options.previous?.find((pin) => pin.name === order.name);
    const runs = await newRuns(context, order.contents, previous);
    for (const run of runs) context.warn('agent', `${order.name} brings the ${describeRun(run)}`);
    if (runs.length > 0 && confirm && !(await confirm(order.name, runs))) {
      const hint = 'to take skills without their plugin, use --skill <name>';
      throw new SkillmountError('denied', `${order.name} was declined, and nothing was pinned`, hint);
    }
    const [pinned] = await pinSkills(context, location, opened, [order], { ...options, skipInvalid: false });
    return (pinned as { pin: Pin }).pin;
  });
}

/** What a plugin would run that its `previous` pin did not. If that pin cannot be read, all of it is new. */
export async function newRuns(context: Context, plugin: SkillTree, previous: Pin | undefined): Promise<PluginRun[]> {
  const before = previous?.plugin && cachedTree(context, previous);
  const known = before && (await findRuns(before).catch(ignore([...MISSING, 'invalid-skill', 'limit'])));
  const accepted = new Set(known?.map(describeRun));
  return (await findRuns(plugin)).filter((run) => !accepted.has(describeRun(run)));
}

export function cachedTree({ home }: Context, { digest }: Pin): SkillTree | undefined {
  const cache = cacheOf(home);
  const index = has(cache, 'skills', digest) ? readSkillIndex(cache, digest) : undefined;
  const files = index?.map(({ path, executable }) => ({ path, id: path, executable, linked: false }));
  return files && { files, tree: folderTree(pathOf(cache, 'skills', digest)) };
}
