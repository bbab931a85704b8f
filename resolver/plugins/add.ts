// The part of `add` that takes whole plugins.
import type { Context } from '../../support/context.ts';
import { SkillmountError } from '../../support/error.ts';
import { shellCommand } from '../../support/text.ts';
import { type Pin, type Project, sameSource } from '../project/project.ts';
import type { ProjectLocation } from '../repository.ts';
import type { OpenSource } from '../source/open.ts';
import { announceRuns, pinPlugin } from './pin.ts';
import type { PluginRun } from './runs.ts';

export interface PluginOptions {
  /** The plugins to take whole, with their hooks and servers. */
  plugins?: string[];
  /** Asked before a plugin that runs anything is pinned, after a warning for each such thing. Default: yes. */
  confirm?: (plugin: string, runs: PluginRun[]) => Promise<boolean>;
  allowInvisible?: boolean;
}

export async function pinPlugins(
  context: Context,
  location: ProjectLocation,
  opened: OpenSource,
  names: readonly string[],
  { confirm, allowInvisible }: PluginOptions,
): Promise<Pin[]> {
  const review = async (plugin: string, runs: PluginRun[]) => {
    announceRuns(context, plugin, runs);
    if (confirm && !(await confirm(plugin, runs)))
      throw new SkillmountError(
        'denied',
        `${plugin} was declined, and nothing was pinned`,
        'to take skills without their plugin, use --skill <name>',
      );
  };
  const pins: Pin[] = [];
  for (const name of names) pins.push(await pinPlugin(context, location, opened, name, { allowInvisible, review }));
  return pins;
}

/** A plugin cannot take another name, since its skills call one another by it. */
export function checkPluginNames({ pins }: Project, from: { source: string }, names: readonly string[]): void {
  const holder = pins.find((pin) => names.includes(pin.name) && (!sameSource(pin, from) || pin.renamedFrom));
  if (holder)
    throw new SkillmountError(
      'conflict',
      `${holder.name} is pinned already, from ${holder.source}`,
      `a plugin keeps its name, so remove or rename that pin first: skillmount remove ${holder.name}`,
    );
}

/** Warns where one of the `added` pins makes a skill's name occur twice among `pins`. */
export function warnOfTwins(context: Context, added: readonly Pin[], pins: readonly Pin[]): void {
  const namesOf = ({ name, plugin }: Pin) => (plugin ? Object.keys(plugin.skills) : [name]);
  const isNew = ({ name }: Pin) => added.some((pin) => pin.name === name);
  for (const whole of pins.filter(({ plugin }) => plugin)) {
    const inside = new Set(namesOf(whole));
    const twins = pins
      .filter((pin) => (!pin.plugin || pin.name < whole.name) && (isNew(pin) || isNew(whole)))
      .filter((pin) => namesOf(pin).some((name) => inside.has(name)));
    const names = twins.flatMap(namesOf).filter((name) => inside.has(name));
    const command = shellCommand(['skillmount', 'remove', ...twins.map(({ name }) => name)]);
    if (twins.length > 0)
      context.warn(
        'agent',
        `the plugin ${whole.name} also holds ${names.join(', ')}: Claude Code lists both, and other agents do not get the plugin's; to keep only the plugin's, run: ${command}`,
      );
  }
}
