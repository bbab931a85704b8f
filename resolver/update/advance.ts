// What `update` does for one entry of the manifest. It fills the cache, and writes neither file.

import { cacheOf, has } from '../../cache/layout.ts';
import type { Context } from '../../support/context.ts';
import { recoverable, type SkillmountError } from '../../support/error.ts';
import { shellCommand } from '../../support/text.ts';
import { fetchMissing } from '../fetch/set.ts';
import { orderFor, pinSkills } from '../pin.ts';
import { listPlugins } from '../plugins/contents.ts';
import { pinPlugin } from '../plugins/pin.ts';
import { selectedAs, selecting } from '../project/change.ts';
import {
  type ManifestEntry,
  mismatch,
  ownName,
  type Pin,
  type Project,
  placedName,
  type Selected,
  selectionOf,
  upstreamOf,
} from '../project/project.ts';
import type { ProjectLocation } from '../repository.ts';
import type { Order } from '../skills/build.ts';
import { findNamed, type Survey, selectAll, selectNamed, skillsCalled, survey } from '../skills/select.ts';
import { sourceOf } from '../source/grammar.ts';
import { isAt, mayReadUnasked, type OpenSource, withSource } from '../source/open.ts';
import { contains } from '../source/tree.ts';
import type { AgeOptions } from '../versions.ts';
import { type AvailableSkill, newUpstream } from './available.ts';
import { type HeldBack, holdPlugin, planMoves, type Wanted } from './hold.ts';

export interface GoneSkill {
  name: string;
  source: string;
}

/** What an entry has become, with its new pins. */
export interface Advanced {
  entry: ManifestEntry;
  pins: Pin[];
  gone: GoneSkill[];
  available: AvailableSkill[];
  held: HeldBack[];
}

export interface Job extends AgeOptions {
  location: ProjectLocation;
  project: Project;
  /** The skills to move, if not all. */
  named?: Set<string>;
  /** The skills to leave as they are. */
  staying?: Set<string>;
  allowInvisible?: boolean;
}

/** Pins an entry's skills at the best version of its ref. Gives nothing if it does not read the source. */
export async function advanceEntry(context: Context, given: Job, entry: ManifestEntry): Promise<Advanced | undefined> {
  const job = { ...given, minimumAge: given.minimumAge ?? given.project.minimumAge };
  const all = wantedOf(job, entry, selectionOf(job.project, entry));
  const takesAll = !entry.select && !job.named;
  if ((all.length === 0 && !takesAll) || !mayRead(context, job, entry, all)) return undefined;

  const submodules = all.flatMap(({ pin }) => pin?.submodules ?? []);
  const followed = { ...sourceOf(entry), ref: entry.ref, path: entry.path, submodules };
  const { moves, held } = await planMoves(context, job, followed, all);
  const result: Advanced = { entry, pins: [], gone: [], available: [], held };
  for (const { spec, wanted } of moves) {
    await withSource(context, job.location, spec, async (opened) => {
      // A skill that is named is always read again, which repairs a pin that was edited by hand.
      if (!takesAll && !job.named && wanted.every(({ pin }) => isCurrent(context, entry, opened, pin))) return;
      await fetchPrevious(context, job, opened, wanted);
      const skills = wanted.filter(({ plugin }) => !plugin);
      if (skills.length > 0 || takesAll) await moveSkills(context, job, opened, skills, result);
      for (const plugin of wanted) if (plugin.plugin) await movePlugin(context, job, opened, plugin, result);
      // An entry without a ref gets the default branch's name, but only once all its pins have that ref too.
      if (result.pins.length === selectionOf(job.project, result.entry).length)
        result.entry = { ...result.entry, type: opened.type, ref: opened.ref };
    });
  }
  return result;
}

/** Only new hooks and invisible characters get a warning, so the old content is needed to compare with. */
async function fetchPrevious(context: Context, { location }: Job, opened: OpenSource, wanted: Wanted[]) {
  const absent = wanted
    .flatMap(({ pin }) => (pin && (pin.plugin || !isAt(opened, pin)) ? upstreamOf(pin) : []))
    .filter(({ digest }) => !has(cacheOf(context.home), 'skills', digest));
  // If the old content is lost, everything counts as new.
  if (absent.length > 0) await fetchMissing(context, location, absent, {}).catch(recoverable);
}

async function moveSkills(context: Context, job: Job, opened: OpenSource, wanted: Wanted[], result: Advanced) {
  const { location, project, allowInvisible } = job;
  const { entry } = result;
  const takesAll = !entry.select && !job.named;
  const underPath = await survey(opened, { eager: takesAll, agents: project.agents });
  const found = await widened(underPath, wanted, project);
  const { orders, gone } = await matchSkills(context, found, wanted);
  const selection = selectionOf(project, entry);
  const more = takesAll ? await remainingSkills(context, underPath, entry, [...orders.values()], selection) : [];
  const previous = wanted.flatMap(({ pin }) => (pin ? upstreamOf(pin) : []));
  const options = { allowInvisible, previous, skipInvalid: takesAll };
  const pinned = await pinSkills(context, location, opened, [...orders.values(), ...more], options);
  const pins = pinned.map(({ pin }) => pin);

  result.entry = selecting({ ...entry, path: found.opened.path }, selectionAfter(selection, orders, pins));
  result.pins.push(...pins);
  result.gone.push(...gone);
  if (!takesAll)
    result.available.push(...(await newUpstream(context, location, underPath, [...project.pins, ...pins], previous)));
}

async function movePlugin(context: Context, job: Job, opened: OpenSource, wanted: Wanted, result: Advanced) {
  const { own, name, pin } = wanted;
  if (pin && !(await listPlugins(opened)).entries.some((listed) => listed.name === own))
    return void result.gone.push({ name, source: opened.source });
  const previous = pin && upstreamOf(pin);
  const options = { allowInvisible: job.allowInvisible, previous: previous && [previous] };
  const next = await pinPlugin(context, job.location, opened, own, options);
  const held = await holdPlugin(context, job, next, previous);
  if (held) result.held.push(held);
  else result.pins.push(next);
}

function wantedOf({ project, named, staying }: Job, entry: ManifestEntry, selection: Selected[]): Wanted[] {
  const pins = new Map(project.pins.map((pin) => [pin.name, pin]));
  return selection
    .filter(({ name }) => (!named || named.has(name)) && !staying?.has(name))
    .map((skill) => {
      const pin = pins.get(skill.name);
      return { ...skill, pin: mismatch(entry, skill, pin) ? undefined : pin };
    });
}

/** Naming a skill is consent to read its source. Otherwise a path that was not added here is skipped and named. */
function mayRead(context: Context, { location, named }: Job, entry: ManifestEntry, wanted: Wanted[]): boolean {
  const { source } = entry;
  if (named || mayReadUnasked(context, location, entry)) return true;
  const words = wanted.length > 0 ? ['update', ...wanted.map(({ name }) => name)] : ['add', source, '--all'];
  context.warn(
    'skipped',
    `skipped ${source}, a path that was not added on this machine; to read it, run: skillmount ${shellCommand(words)}`,
  );
  return false;
}

function isCurrent({ home }: Context, { ref, path = '.' }: ManifestEntry, opened: OpenSource, pin?: Pin): boolean {
  // A plugin from another repository can move while its marketplace does not.
  if ((opened.ref && !ref) || !pin || !isAt(opened, pin) || pin.plugin?.source) return false;
  return (path === '.' || contains(path, pin.path)) && has(cacheOf(home), 'skills', pin.digest);
}

/** Searches the whole source if upstream has moved a pinned skill out of the entry's path. */
async function widened(found: Survey, wanted: Wanted[], { agents }: Project): Promise<Survey> {
  const lost = wanted.filter(({ own, pin }) => pin && skillsCalled(found, own).length === 0 && !brokenAt(found, pin));
  if (!found.opened.path || lost.length === 0) return found;
  const everywhere = await survey({ ...found.opened, path: undefined }, { agents });
  return lost.some(({ own }) => skillsCalled(everywhere, own).length > 0) ? everywhere : found;
}

/** Finds the wanted skills by name. A pinned one that is gone or broken keeps its pin; any other is an error. */
async function matchSkills(context: Context, found: Survey, wanted: Wanted[]) {
  const orders = new Map<string, Order>();
  const gone: GoneSkill[] = [];
  for (const { own, name, pin } of wanted) {
    const broken = pin && brokenAt(found, pin);
    if (broken) {
      context.warn('skipped', `${name} keeps its pin: ${broken.message}`);
      continue;
    }
    const skill = pin ? await findNamed(context, found, own, pin.path) : await selectNamed(context, found, own);
    // A pin keeps its name whatever upstream calls it now. A new skill may have been selected by its folder's name.
    if (skill) orders.set(name, orderFor(skill, pin || name !== own ? name : skill.name));
    else gone.push({ name, source: found.opened.source });
  }
  return { orders, gone };
}

function brokenAt({ unloadable }: Survey, { path }: Pin): SkillmountError | undefined {
  return unloadable.find(({ folder }) => (folder || '.') === path)?.error;
}

/** An entry without `select` takes every skill. Gives those that have not been ordered yet. */
async function remainingSkills(
  context: Context,
  found: Survey,
  entry: ManifestEntry,
  ordered: Order[],
  selection: Selected[],
): Promise<Order[]> {
  if (found.skills.length === 0 && ordered.length > 0) return [];
  const taken = new Set([...ordered.map(ownName), ...selection.map(({ own }) => own)]);
  const skills = (await selectAll(context, found)).filter(({ name }) => !taken.has(name));
  return skills.map((skill) => orderFor(skill, placedName(entry, skill.name)));
}

/** The selection in its old order, with each skill as it is pinned now, and then the new ones. */
function selectionAfter(selection: Selected[], orders: Map<string, Order>, pins: Pin[]): Selected[] {
  const names = selection.map((skill) => [orders.get(skill.name)?.name ?? skill.name, skill] as const);
  return [...new Map([...names, ...pins.map((pin) => [pin.name, selectedAs(pin)] as const)]).values()];
}
