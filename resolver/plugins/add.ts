// The part of `add` that takes whole plugins.

import type { Context } from '../../support/context.ts';
import { SkillmountError } from '../../support/error.ts';
import { byName, shellCommand } from '../../support/text.ts';
import { DEFAULT_AGENTS } from '../agents.ts';
import { type Pin, type Project, sameSource } from '../project/project.ts';
import type { PinPluginOptions } from './pin.ts';

export interface PluginOptions extends Pick<PinPluginOptions, 'confirm' | 'allowInvisible'> {
  /** The plugins to take whole, with their hooks and servers. */
  plugins?: string[];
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

/** Warns where one of the `added` pins makes a skill's name occur twice in the project. */
export function warnOfTwins(context: Context, { pins, agents = DEFAULT_AGENTS }: Project, added: readonly Pin[]): void {
  const fresh = new Set(added.map(({ name }) => name));
  const plugins = pins.filter(({ plugin }) => plugin).sort(byName);
  const skillsOf = ({ name, plugin }: Pin) => (plugin ? Object.keys(plugin.skills) : [name]);
  for (const [at, whole] of plugins.entries()) {
    const inside = new Set(skillsOf(whole));
    const sharedWith = (others: Pin[]) => {
      const names = others.filter(({ name }) => fresh.has(name) || fresh.has(whole.name)).flatMap(skillsOf);
      return [...new Set(names)].filter((name) => inside.has(name));
    };
    const warn = (text: string) => context.warn('agent', `the plugin ${whole.name} ${text}`);
    const alone = sharedWith(pins.filter(({ plugin }) => !plugin));
    const remove = shellCommand(['skillmount', 'remove', ...alone]);
    if (alone.length > 0) warn(`also holds ${alone.join(', ')}; to keep only the plugin's, run: ${remove}`);
    // Claude Code puts a plugin's name before its skills' names. Other agents have one folder for all.
    const hidden = agents.some((id) => id !== 'claude-code') ? sharedWith(plugins.slice(0, at)) : [];
    if (hidden.length > 0)
      warn(`gives ${hidden.join(', ')} only to Claude Code, since another plugin has the name too`);
  }
}
