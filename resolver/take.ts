// What `add` does with a source once it is open.

import { resolve } from 'node:path';
import type { Context, Options } from '../support/context.ts';
import { hasCode, SkillmountError } from '../support/error.ts';
import { pause } from '../support/pause.ts';
import { byName } from '../support/text.ts';
import { trustPath } from './fetch/origins.ts';
import { orderFor, pinSkills } from './pin.ts';
import { checkPluginNames, type PluginOptions, warnOfTwins } from './plugins/add.ts';
import { listPlugins } from './plugins/contents.ts';
import { pinPlugin } from './plugins/pin.ts';
import { addPins, checkNamesFree } from './project/change.ts';
import { editProject } from './project/edit.ts';
import { excludeFromPackages } from './project/packers.ts';
import { type Pin, type PinnedSkill, type Project, showPin } from './project/project.ts';
import { alreadyPinned, nameInUse } from './repin.ts';
import { locationOf, type Worktree } from './repository.ts';
import { type ChooseOptions, chooseSkills, type OfferedSkill, offer, screenHooks } from './skills/choose.ts';
import type { Skill } from './skills/discover.ts';
import { warnOfDropped } from './skills/dropped.ts';
import { warnOfNeeds } from './skills/needs.ts';
import { checkNotPlacedInto } from './skills/own.ts';
import { selectAll, survey } from './skills/select.ts';
import { isLocal, isPage, type SourceSpec } from './source/grammar.ts';
import { localFolder, type OpenSource } from './source/open.ts';
import { asTyped } from './source/shorthand.ts';
import { type AgeOptions, tooYoung, youngPlugin } from './versions.ts';

export interface SourceOptions extends Options {
  source: string;
  ref?: string;
  /** The folder of the source to look in. */
  path?: string;
}

export interface Offer {
  source: string;
  ref: string | null;
  commit: string | null;
  skills: OfferedSkill[];
  plugins: { name: string; description: string }[];
}

export interface AddOptions extends SourceOptions, ChooseOptions, PluginOptions, AgeOptions {
  skills?: string[];
  /** The name to place the one chosen skill under. */
  as?: string;
  /** Added to the project's agents. A project that has no pins yet gets these alone. */
  agents?: string[];
}

export interface Added {
  skills: PinnedSkill[];
  /** Those that were asked for but were pinned already. `update` moves a pin; `add` does not. */
  kept: PinnedSkill[];
  /** The names that skills had before `as` gave them new ones. */
  displaced: string[];
  /** The files that were given rules, so that npm or hatchling does not publish what is placed. */
  excludedIn: string[];
}

/** The options of `add`, once they are checked. */
export interface Request extends AddOptions {
  spec: SourceSpec;
  skills: string[];
  plugins: string[];
  worktree: Worktree;
  /** With the agents that it will have. */
  project: Project;
}

interface Taken {
  pins: Pin[];
  kept: Pin[];
}

/** Pins what the request asks for, and writes the manifest and the lock. */
export async function take(context: Context, request: Request, opened: OpenSource): Promise<Added> {
  const { spec, project, agents, worktree } = request;
  const location = locationOf(worktree);
  const { pins, kept } = await (request.plugins.length > 0 ? takePlugins : takeSkills)(context, request, opened);
  pins.sort(byName);
  if (pins.length + kept.length === 0)
    throw new SkillmountError('invalid-skill', `no skill of ${spec.source} was pinned`, 'the warnings say why');

  if (isLocal(spec)) trustPath(context, localFolder(context, location, spec.source));
  const record = (current: Project) => {
    if (agents) current.agents = project.agents;
    return { displaced: addPins(current, pins, opened.path === '.' ? undefined : opened.path), now: current.pins };
  };
  const { displaced = [], now = [] } = pins.length > 0 || agents ? await editProject(context, worktree, record) : {};
  warnOfDropped(context, project, agents ? now : pins);
  warnOfTwins(context, { ...project, pins: now }, pins);
  const excludedIn = await excludeFromPackages(context, worktree);
  return { skills: pins.map(showPin), kept: kept.map(showPin), displaced, excludedIn };
}

export async function offerOf(context: Context, opened: OpenSource, agents?: string[]): Promise<Offer> {
  const found = await survey(opened, { agents });
  const { entries } = await listPlugins(opened).catch((error) => {
    if (!hasCode(error, 'invalid-skill')) throw error;
    context.warn('skipped', `skipped the plugins: ${error.message}`);
    return { entries: [] };
  });
  const hasOnlyPlugins = found.skills.length === 0 && entries.length > 0;
  const skills = offer(found, hasOnlyPlugins ? [] : await selectAll(context, found));
  const plugins = entries.map(({ name, description }) => ({ name, description })).sort(byName);
  return { source: opened.source, ref: opened.ref ?? null, commit: opened.commit ?? null, skills, plugins };
}

async function takePlugins(context: Context, request: Request, opened: OpenSource): Promise<Taken> {
  const { project, plugins, worktree, allowInvisible, confirm } = request;
  const location = locationOf(worktree);
  checkPluginNames(project, opened, plugins);
  const orders = plugins.map((name) => ({ name, folder: opened.path ?? '' }));
  const kept = alreadyPinned(project, opened, orders, hasRef(request)).filter(({ plugin }) => plugin);
  const fresh = plugins.filter((name) => !kept.some((pin) => pin.name === name));
  const pins: Pin[] = [];
  for (const name of fresh) pins.push(await pinPlugin(context, location, opened, name, { allowInvisible, confirm }));
  for (const pin of pins) {
    const held = await youngPlugin(context, location, pin, request);
    if (held) throw tooYoung(pin.plugin?.source ?? pin.source, held);
  }
  return { pins, kept };
}

async function takeSkills(context: Context, request: Request, opened: OpenSource): Promise<Taken> {
  const { spec, project, worktree, all, as } = request;
  const location = locationOf(worktree);
  const found = await survey(opened, { names: request.skills, eager: all, agents: project.agents });
  await pause();
  const chosen = await chooseSkills(context, found, request.skills, request);
  if (as !== undefined && chosen.length > 1)
    throw new SkillmountError('usage', '--as names one skill', 'choose it with --skill <name>');
  if (isLocal(spec)) {
    const folders = chosen.map(({ folder }) => resolve(localFolder(context, location, spec.source), folder));
    checkNotPlacedInto(context, worktree, project.agents, folders);
  }

  await pause();
  const orderOf = (skill: Skill) => orderFor(skill, as ?? nameInUse(project, opened, skill));
  const orders = chosen.map(orderOf);
  const source = asTyped(context.env, opened.source);
  checkNamesFree(project, { ...opened, source, ref: hasRef(request) ? opened.ref : undefined }, orders);
  const kept = alreadyPinned(project, opened, orders, hasRef(request));
  const keptNames = new Set(kept.map(({ name }) => name));
  const fresh = screenHooks(
    context,
    chosen.filter((skill) => !keptNames.has(orderOf(skill).name)),
    request,
  ).map(orderOf);
  await pause();
  const skipInvalid = all && orders.length > 1;
  const pins = (await pinSkills(context, location, opened, fresh, { ...request, skipInvalid })).map(({ pin }) => pin);
  await warnOfNeeds(context, found, pins, [...project.pins, ...pins]);
  return { pins, kept };
}

function hasRef({ spec }: Request): boolean {
  return Boolean(spec.ref) || isPage(spec);
}
