// Which version each skill of an entry moves to, and which skills `minimum_age` holds back.
import type { Context } from '../../support/context.ts';
import { groupBy } from '../../support/text.ts';
import type { Pin, Selected } from '../project/project.ts';
import type { ProjectLocation } from '../repository.ts';
import { isAt, type OpenOptions, withSource } from '../source/open.ts';
import { type AgeOptions, type Choice, isAhead, tooYoung, versionChooser, youngPlugin } from '../versions.ts';

/** A skill to move, with its pin if the lock has one that agrees with the manifest. */
export interface Wanted extends Selected {
  pin?: Pin;
}

export interface HeldBack {
  names: string[];
  source: string;
  /** The newest tag or commit. Null for a source that gives no dates. */
  version: string | null;
  /** When that version will be old enough, in ISO 8601. Null for a source that gives no dates. */
  until: string | null;
}

type Job = AgeOptions & { location: ProjectLocation };

/** Groups the skills by the version that they move to. A pin that is ahead of its version is in no group, and stays. */
export async function planMoves(context: Context, job: Job, spec: OpenOptions, wanted: Wanted[]) {
  const choose = await versionChooser(context, job.location, spec, job);
  const groups = wanted.length > 0 ? groupBy(wanted, ({ own }) => JSON.stringify(choose(own))).values() : [[]];
  const moves: { spec: OpenOptions; wanted: Wanted[] }[] = [];
  const held: HeldBack[] = [];
  for (const group of groups) {
    const choice = choose(group[0]?.own);
    const pins = group.flatMap(({ pin }) => pin ?? []);
    // If nothing is old enough, a pinned skill can wait, but a new one would be left without a pin.
    if (!choice.spec && pins.length < Math.max(group.length, 1)) throw tooYoung(spec.source, choice.held);

    const staying = new Set<Pin | undefined>();
    for (const same of groupBy(pins, ({ tag, commit }) => `${tag} ${commit}`).values())
      if (await isAhead(context, job.location, choice, same[0])) for (const pin of same) staying.add(pin);
    const moving = group.filter(({ pin }) => !staying.has(pin));
    if (choice.spec && (moving.length > 0 || group.length === 0)) moves.push({ spec: choice.spec, wanted: moving });

    const behind = await behindHeld(context, job, spec, choice, group);
    if (behind.length > 0) held.push(heldBack(behind, spec.source, choice));
  }
  return { moves, held };
}

/** The names of the skills that would move further without `minimum_age`. */
async function behindHeld(context: Context, job: Job, spec: OpenOptions, { held }: Choice, wanted: Wanted[]) {
  const namesUnless = (isCurrent: (pin: Pin) => boolean) =>
    wanted.flatMap(({ name, pin }) => (pin && isCurrent(pin) ? [] : name));
  if (!held) return [];
  if (held.until) return namesUnless(({ tag, commit }) => tag === held.tag && commit === held.commit);
  return withSource(context, job.location, spec, async (opened) => namesUnless((pin) => isAt(opened, pin)));
}

/** Says why a plugin's new pin cannot be taken yet, if it cannot. */
export async function holdPlugin(context: Context, job: Job, pin: Pin, previous?: Pin): Promise<HeldBack | undefined> {
  const source = pin.plugin?.source;
  const held = pin.digest === previous?.digest ? undefined : await youngPlugin(context, job.location, pin, job);
  if (!source || !held) return undefined;
  if (!previous) throw tooYoung(source, held);
  return heldBack([pin.name], source, { held });
}

function heldBack(names: string[], source: string, { held }: Choice): HeldBack {
  return { names, source, version: held?.tag ?? held?.commit ?? null, until: held?.until?.toISOString() ?? null };
}
