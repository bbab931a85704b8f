import { withClaim } from '../cache/claims.ts';
import { type Context, type Options, withContext } from '../support/context.ts';
import { SkillmountError } from '../support/error.ts';
import { byName, shellQuote } from '../support/text.ts';
import { trustPath } from './origins.ts';
import { orderFor, pinSkills } from './pin.ts';
import { addPins, checkNamesFree } from './project/change.ts';
import { editProject, readWorkingProject } from './project/edit.ts';
import { type Pin, type PinnedSkill, type Project, showPin } from './project/project.ts';
import { openWorktree, surroundingsOf } from './repository.ts';
import type { Order } from './skills/build.ts';
import type { Skill } from './skills/discover.ts';
import { checkName } from './skills/name.ts';
import { isOutermost, type Survey, selectAll, selectNamed, survey } from './skills/select.ts';
import { checkRef, checkSubpath, parseSource, type SourceSpec } from './source/grammar.ts';
import { localFolder, type OpenSource, storedPath, withSource } from './source/open.ts';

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
}

/** Pins skills in the working copy's manifest and lock, and caches them. */
export function add(options: AddOptions): Promise<Added> {
  return withContext(options, async (context) => {
    const spec = specOf(options);
    const names = [...(options.skills ?? []), ...(spec.skill ? [spec.skill] : [])];
    if (options.all && names.length > 0)
      throw new SkillmountError('usage', '--all and named skills exclude each other', 'pass one of them');
    if (options.as !== undefined) checkName(options.as);
    const worktree = await openWorktree(context);
    const around = surroundingsOf(worktree);
    if (!spec.url) spec.source = storedPath(context, worktree, spec.source);
    const project = await readWorkingProject(context, worktree);

    const pinFrom = async (opened: OpenSource) => {
      const chosen = await choose(context, opened, names, options);
      const orders = chosen.map((skill) => orderFor(skill, options.as));
      checkNamesFree(
        project,
        orders.map((order) => ({ ...order, source: spec.source })),
      );
      const kept = alreadyPinned(project, opened, orders, Boolean(spec.ref ?? spec.refAndPath));
      const fresh = orders.filter(({ name }) => !kept.has(name));
      const pinned = await pinSkills(context, around, opened, fresh, { ...options, skipInvalid: options.all });
      const pins = pinned.map(({ pin }) => pin);
      if (!spec.url) trustPath(context, localFolder(context, around, spec.source));
      if (pins.length > 0)
        await editProject(context, worktree, (current) =>
          addPins(current, pins, opened.path === '.' ? undefined : opened.path),
        );
      return { skills: pins.sort(byName).map(showPin), kept: [...kept.values()].map(showPin) };
    };
    return withClaim(context, 'all', () => withSource(context, around, spec, pinFrom));
  });
}

/** The skills that a source offers. It changes nothing, and needs no project. */
export function listSource(options: SourceOptions): Promise<Offer> {
  return withContext(options, (context) =>
    withSource(context, { root: context.cwd }, specOf(options), async (opened) => {
      const found = await survey(opened);
      const skills = offer(found, await selectAll(context, found));
      return { source: opened.source, ref: opened.ref ?? null, commit: opened.commit ?? null, skills };
    }),
  );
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
  const found = await survey(opened, { names: given.length > 0 ? given : undefined, eager: options.all });
  let names = given;
  let chosen: Skill[] = [];
  if (names.length === 0) {
    chosen = await selectAll(context, found);
    if (chosen.length > 1 && !options.all) {
      const offered = offer(found, chosen);
      if (!options.choose) throw chooseOne(opened.source, offered);
      names = await options.choose(offered);
      chosen = [];
    }
  }
  for (const name of names) chosen.push(await selectNamed(context, found, name));
  const distinct = [...new Set(chosen)];
  if (options.as !== undefined && distinct.length > 1)
    throw new SkillmountError('usage', '--as names one skill', 'choose it with --skill <name>');
  return distinct;
}

function offer(found: Survey, outermost: Skill[]): OfferedSkill[] {
  const standsAlone = isOutermost(found);
  const taken = new Set(outermost.map(({ name }) => name));
  const nested = found.skills.filter((skill) => !standsAlone(skill) && !taken.has(skill.name));
  return [...outermost, ...nested].map((skill) => ({
    name: skill.name,
    description: skill.description,
    path: skill.folder || '.',
    nested: !standsAlone(skill),
  }));
}

/** The orders that the lock has already. Only a ref or a path that the user spelt out replaces a pin. */
function alreadyPinned(
  { pins }: Project,
  opened: OpenSource,
  orders: readonly Order[],
  refGiven: boolean,
): Map<string, Pin> {
  const wanted = new Map(orders.map((order) => [order.name, order]));
  const stands = (pin: Pin, order: Order | undefined) =>
    order && (!refGiven || pin.ref === opened.ref) && (!opened.path || pin.path === (order.folder || '.'));
  return new Map(pins.filter((pin) => stands(pin, wanted.get(pin.name))).map((pin) => [pin.name, pin]));
}

function chooseOne(source: string, offered: OfferedSkill[]): SkillmountError {
  const names = offered.map(({ name }) => name);
  return new SkillmountError(
    'usage',
    `${source} has ${names.length} skills: ${names.join(', ')}`,
    `choose with --skill <name>…, or take them all: skillmount add ${shellQuote(source)} --all`,
  );
}
