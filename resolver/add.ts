import { withClaim } from '../cache/claims.ts';
import type { Context, Options } from '../support/context.ts';
import { SkillmountError } from '../support/error.ts';
import { byName, groupBy, shellQuote } from '../support/text.ts';
import { trustPath } from './fetch/origins.ts';
import { orderFor, pinSkills } from './pin.ts';
import { addPins, checkNamesFree } from './project/change.ts';
import { editProject, readWorkingProject } from './project/edit.ts';
import { excludeFromPackages } from './project/packers.ts';
import {
  disagreements,
  ownName,
  type Pin,
  type PinnedSkill,
  type Project,
  sameSource,
  selectionOf,
  showPin,
} from './project/project.ts';
import { findWorktree, locationOf, type Worktree } from './repository.ts';
import type { Order } from './skills/build.ts';
import type { Skill } from './skills/discover.ts';
import { checkName, normalizeName } from './skills/name.ts';
import { type Survey, selectAll, selectNamed, survey } from './skills/select.ts';
import { checkRef, checkSubpath, parseSource, type SourceSpec } from './source/grammar.ts';
import { localFolder, type OpenOptions, type OpenSource, storedPath, withSource } from './source/open.ts';

export interface SourceOptions extends Options {
  source: string;
  ref?: string;
  /** The folder of the source to look in. */
  path?: string;
}

export interface OfferedSkill {
  name: string;
  description: string;
  path: string;
  /** Part of another skill. `all` leaves it out, but it can be named. */
  nested: boolean;
}

export interface Offer {
  source: string;
  ref: string | null;
  commit: string | null;
  skills: OfferedSkill[];
}

export interface AddOptions extends SourceOptions {
  skills?: string[];
  all?: boolean;
  /** The name to place the one chosen skill under. */
  as?: string;
  allowInvisible?: boolean;
  /** Asked for names when the source has several skills and none was named. */
  choose?: (offered: OfferedSkill[]) => Promise<string[]>;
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

export async function add(context: Context, options: AddOptions, worktree: Worktree): Promise<Added> {
  const spec = specOf(options);
  const names = [
    ...(options.skills ?? []).flatMap((word) => word.split(',').filter(Boolean)),
    ...(spec.skill ? [spec.skill] : []),
  ];
  if (options.all && names.length > 0)
    throw new SkillmountError('usage', '--all and named skills exclude each other', 'pass one of them');
  if (options.as !== undefined) checkName(options.as);
  const location = locationOf(worktree);
  if (!spec.url) spec.source = storedPath(context, worktree, spec.source);
  const project = await readWorkingProject(context, worktree);

  const pinFrom = async (opened: OpenSource): Promise<Added> => {
    const chosen = await choose(context, opened, names, options);
    const orders = chosen.map((skill) => orderFor(skill, options.as ?? nameInUse(project, opened, skill)));
    checkNamesFree(project, { ...opened, ref: spec.ref || spec.refAndPath ? opened.ref : undefined }, orders);
    const kept = alreadyPinned(project, opened, orders, Boolean(spec.ref ?? spec.refAndPath));
    const fresh = orders.filter(({ name }) => !kept.has(name));
    const skipInvalid = options.all && orders.length > 1;
    const pinned = await pinSkills(context, location, opened, fresh, { ...options, skipInvalid });
    const pins = pinned.map(({ pin }) => pin).sort(byName);
    if (pins.length + kept.size === 0) throw nothingToPin(spec.source);

    if (!spec.url) trustPath(context, localFolder(context, location, spec.source));
    const record = (current: Project) => addPins(current, pins, opened.path === '.' ? undefined : opened.path);
    const displaced = pins.length > 0 ? await editProject(context, worktree, record) : [];
    const excludedIn = await excludeFromPackages(context, worktree);
    return { skills: pins.map(showPin), kept: [...kept.values()].map(showPin), displaced, excludedIn };
  };
  return withClaim(context, 'all', () =>
    withSource(context, location, { ...spec, ...pinToRename(project, spec, names, options) }, pinFrom),
  );
}

export async function listSource(context: Context, options: SourceOptions): Promise<Offer> {
  const spec = specOf(options);
  // A folder of this repository is read as `add` would read it.
  const worktree = spec.url ? undefined : await findWorktree(context);
  if (worktree) spec.source = storedPath(context, worktree, spec.source);
  return withSource(context, worktree ? locationOf(worktree) : { root: context.cwd }, spec, async (opened) => {
    const found = await survey(opened);
    const skills = offer(found, await selectAll(context, found));
    return { source: opened.source, ref: opened.ref ?? null, commit: opened.commit ?? null, skills };
  });
}

function specOf({ source, ref, path }: SourceOptions): SourceSpec {
  const spec = parseSource(source);
  return {
    ...spec,
    ref: ref === undefined ? spec.ref : checkRef(ref),
    path: path === undefined ? spec.path : checkSubpath(path),
  };
}

async function choose(context: Context, opened: OpenSource, given: string[], options: AddOptions): Promise<Skill[]> {
  const found = await survey(opened, { names: given, eager: options.all });
  const pastLimit = options.all && found.unloadable.find(({ error }) => error.code === 'limit');
  if (pastLimit) throw pastLimit.error;
  const chosen = given.length > 0 ? await selectEach(context, found, given) : await ask(context, found, options);
  if (options.as !== undefined && chosen.length > 1)
    throw new SkillmountError('usage', '--as names one skill', 'choose it with --skill <name>');
  return chosen;
}

async function selectEach(context: Context, found: Survey, names: string[]): Promise<Skill[]> {
  const chosen = new Set<Skill>();
  for (const name of names) chosen.add(await selectNamed(context, found, name));
  return [...chosen];
}

/** With no names given: all of them, the only one, or the user's pick. */
async function ask(context: Context, found: Survey, options: AddOptions): Promise<Skill[]> {
  const outermost = await selectAll(context, found);
  if (options.all || outermost.length === 1) return outermost;
  const offered = offer(found, outermost);
  if (!options.choose) throw chooseOne(found.opened.source, offered);
  const picked = await options.choose(offered);
  const settled = outermost.filter(({ name }) => picked.includes(name));
  const nested = picked.filter((name) => !settled.some((skill) => skill.name === name));
  return [...settled, ...(await selectEach(context, found, nested))];
}

function offer(found: Survey, outermost: Skill[]): OfferedSkill[] {
  const taken = new Set(outermost.map(({ name }) => name));
  const nested = [...groupBy(found.skills, ({ name }) => name)].flatMap(([name, [first]]) =>
    taken.has(name) ? [] : first,
  );
  return [...outermost, ...nested].map((skill) => ({
    name: skill.name,
    description: skill.description,
    path: skill.folder || '.',
    nested: !taken.has(skill.name),
  }));
}

/** Giving a pinned skill a new name must not move it, so its source is opened where the pin is. */
function pinToRename(
  project: Project,
  spec: SourceSpec,
  [written]: string[],
  { as }: AddOptions,
): Partial<OpenOptions> {
  if (as === undefined || spec.refAndPath) return {};
  const [pin, ...others] = project.pins.filter(
    (one) =>
      sameSource(one, spec) &&
      (spec.ref ?? one.ref) === one.ref &&
      (!written || ownName(one) === normalizeName(written)),
  );
  if (!pin || others.length > 0) return {};
  const entry = project.entries.find((one) => selectionOf(project, one).some(({ name }) => name === pin.name));
  return (spec.path ?? entry?.path) === entry?.path ? { ref: pin.ref, commit: pin.commit, path: entry?.path } : {};
}

/** The name that `as` gave this skill earlier. Adding it again must not take that back. */
function nameInUse({ pins }: Project, opened: OpenSource, { name, folder }: Skill): string | undefined {
  return pins.find(
    (pin) =>
      pin.renamedFrom === name && pin.path === (folder || '.') && pin.ref === opened.ref && sameSource(pin, opened),
  )?.name;
}

/** The pins that stay as they are. A pin is replaced only if the user gave another ref or path. */
function alreadyPinned(project: Project, opened: OpenSource, orders: Order[], refGiven: boolean): Map<string, Pin> {
  const wanted = new Map(orders.map((order) => [order.name, order.folder || '.']));
  const disputed = new Set(disagreements(project).map(({ name }) => name));
  const standing = project.pins
    .filter(({ name }) => wanted.has(name) && !disputed.has(name))
    .filter(({ name, ref, path }) => (!refGiven || ref === opened.ref) && (!opened.path || path === wanted.get(name)));
  return new Map(standing.map((pin) => [pin.name, pin]));
}

function nothingToPin(source: string): SkillmountError {
  return new SkillmountError('invalid-skill', `no skill of ${source} was pinned`, 'mend what the warnings name');
}

function chooseOne(source: string, offered: OfferedSkill[]): SkillmountError {
  const names = offered.map(({ name }) => name);
  return new SkillmountError(
    'usage',
    `${source} has ${names.length} skills: ${names.join(', ')}`,
    `choose with --skill <name>…, or take them all: skillmount add ${shellQuote(source)} --all`,
  );
}
