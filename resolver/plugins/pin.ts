import { cacheOf, has, pathOf, readSkillIndex } from '../../cache/layout.ts';
import type { Context } from '../../support/context.ts';
import { ignore, MISSING } from '../../support/error.ts';
import { type PinOptions, pinSkills } from '../pin.ts';
import type { Pin } from '../project/project.ts';
import type { ProjectLocation } from '../repository.ts';
import type { SkillTree } from '../skills/steps.ts';
import { folderTree } from '../source/folder.ts';
import type { OpenSource } from '../source/open.ts';
import { withPlugin } from './contents.ts';
import { describeRun, findRuns, type PluginRun } from './runs.ts';

export interface PinPluginOptions extends PinOptions {
  /** Called before anything is cached, if the plugin runs something that its previous pin did not. It may throw. */
  review?: (plugin: string, runs: PluginRun[]) => Promise<void>;
}

/** Builds a whole plugin from an open source, caches it, and gives its pin. */
export function pinPlugin(
  context: Context,
  location: ProjectLocation,
  opened: OpenSource,
  name: string,
  { review = async (plugin, runs) => announceRuns(context, plugin, runs), ...options }: PinPluginOptions,
): Promise<Pin> {
  return withPlugin(context, location, opened, { name }, async (order) => {
    const previous = options.previous?.find((pin) => pin.name === order.name);
    const runs = await newRuns(context, order.contents, previous);
    if (runs.length > 0) await review(order.name, runs);
    const [pinned] = await pinSkills(context, location, opened, [order], { ...options, skipInvalid: false });
    return (pinned as { pin: Pin }).pin;
  });
}

export function announceRuns(context: Context, plugin: string, runs: readonly PluginRun[]): void {
  for (const run of runs) context.warn('agent', `${plugin} brings the ${describeRun(run)}`);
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
