import { cacheOf, has, pathOf } from '../../cache/layout.ts';
import type { Context } from '../../support/context.ts';
import { type PinOptions, pinSkills } from '../pin.ts';
import type { Pin } from '../project/project.ts';
import type { ProjectLocation } from '../repository.ts';
import { listSkillFiles } from '../skills/files.ts';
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
    const accepted = new Set((await cachedRuns(context, previous)).map(describeRun));
    const runs = (await findRuns(order.contents)).filter((run) => !accepted.has(describeRun(run)));
    if (runs.length > 0) await review(order.name, runs);
    const [pinned] = await pinSkills(context, location, opened, [order], { ...options, skipInvalid: false });
    return (pinned as { pin: Pin }).pin;
  });
}

export function announceRuns(context: Context, plugin: string, runs: readonly PluginRun[]): void {
  for (const run of runs) context.warn('agent', `${plugin} brings the ${describeRun(run)}`);
}

async function cachedRuns({ home }: Context, pin: Pin | undefined): Promise<PluginRun[]> {
  const cache = cacheOf(home);
  if (!pin?.plugin || !has(cache, 'skills', pin.digest)) return [];
  const tree = folderTree(pathOf(cache, 'skills', pin.digest));
  return findRuns({ tree, files: (await listSkillFiles(tree, '', pin.name)).files });
}
