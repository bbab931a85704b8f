// Which skills `add` takes, and what it shows when there is a choice.

import type { Context } from '../../support/context.ts';
import { SkillmountError } from '../../support/error.ts';
import { count, groupBy, shellQuote } from '../../support/text.ts';
import { asTyped } from '../source/shorthand.ts';
import type { Skill } from './discover.ts';
import { isOutermost, isShipped, type Survey, selectAll, selectNamed } from './select.ts';
import type { Unshipped } from './shipped.ts';

export interface OfferedSkill {
  name: string;
  description: string;
  path: string;
  /** Part of another skill. `all` leaves it out, but it can be named. */
  nested: boolean;
  /** Why the author does not ship it, if so. `all` leaves it out, but it can be named. */
  unshipped?: Unshipped;
}

export interface ChooseOptions {
  all?: boolean;
  /** Lets `all` take skills whose frontmatter declares hooks. */
  allowHooks?: boolean;
  /** Asked for names when the source has several skills and none was named. */
  choose?: (offered: OfferedSkill[]) => Promise<string[]>;
}

/** The skills with these names. With no names: all that are shipped, the only one, or the user's pick. */
export async function chooseSkills(
  context: Context,
  found: Survey,
  names: string[],
  { all, choose }: ChooseOptions,
): Promise<Skill[]> {
  if (names.length > 0) return selectEach(context, found, names);
  const pastLimit = all && found.unloadable.find(({ error }) => error.code === 'limit');
  if (pastLimit) throw pastLimit.error;
  const shipped = await selectAll(context, found);
  const offered = offer(found, shipped);
  if (shipped.length === 1 || (all && shipped.length > 0)) {
    const left = offered.flatMap(({ name, unshipped }) => (unshipped ? `${name} (${unshipped})` : []));
    const shown = `${left.slice(0, 5).join(', ')}${left.length > 5 ? ', …' : ''}`;
    if (left.length > 0)
      context.warn('skipped', `left out ${count(left.length, 'skill')} that the source does not ship: ${shown}`);
    return shipped;
  }
  if (all || !choose) throw mustChoose(context, found, offered);
  const picked = await choose(offered);
  const settled = new Map(shipped.map((skill) => [skill.name, skill]));
  const others = picked.filter((name) => !settled.has(name));
  return [...picked.flatMap((name) => settled.get(name) ?? []), ...(await selectEach(context, found, others))];
}

/** Claude Code runs a skill's own hooks unasked once it uses the skill, so `all` alone takes no such skill. */
export function screenHooks(context: Context, skills: Skill[], { all, allowHooks }: ChooseOptions): Skill[] {
  const names = skills.flatMap(({ name, hooks }) => (hooks ? name : [])).join(', ');
  if (!names) return skills;
  if (all && !allowHooks) {
    context.warn('skipped', `skipped, for the hooks in their SKILL.md: ${names}; to take them, pass --allow-hooks`);
    return skills.filter(({ hooks }) => !hooks);
  }
  context.warn('agent', `Claude Code runs the hooks in the SKILL.md of these skills once it uses them: ${names}`);
  return skills;
}

/** The shipped skills, and then one of each other name. */
export function offer(found: Survey, shipped: Skill[]): OfferedSkill[] {
  const taken = new Set(shipped.map(({ name }) => name));
  const others = [...groupBy(found.skills, ({ name }) => name)].flatMap(([name, [first]]) =>
    taken.has(name) ? [] : first,
  );
  const outermost = isOutermost(found);
  return [...shipped, ...others].map((skill) => {
    const unshipped = outermost(skill) && found.whyUnshipped(skill);
    const { name, description, folder } = skill;
    return { name, description, path: folder || '.', nested: !outermost(skill), ...(unshipped && { unshipped }) };
  });
}

async function selectEach(context: Context, found: Survey, names: string[]): Promise<Skill[]> {
  const chosen = new Set<Skill>();
  for (const name of names) chosen.add(await selectNamed(context, found, name));
  return [...chosen];
}

function mustChoose({ env }: Context, found: Survey, offered: OfferedSkill[]): SkillmountError {
  const { source } = found.opened;
  const names = offered.map(({ name }) => name).join(', ');
  if (!found.skills.some(isShipped(found)))
    return new SkillmountError(
      'not-found',
      `${source} has only internal skills and test fixtures: ${names}`,
      'to take one all the same, name it with --skill <name>',
    );
  return new SkillmountError(
    'usage',
    `${source} has ${offered.length} skills: ${names}`,
    `choose with --skill <name>…, or take them all: skillmount add ${shellQuote(asTyped(env, source))} --all`,
  );
}
