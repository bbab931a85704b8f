// What `update` does for one entry of the manifest. It fills the cache, and writes neither file.
import { cacheOf, has } from '../../cache/layout.ts';
import type { Context } from '../../support/context.ts';
import { SkillmountError } from '../../support/error.ts';
import { shellCommand } from '../../support/text.ts';
import { isTrustedPath } from '../fetch/origins.ts';
import { upstreamOf } from '../patch/upstream.ts';
import { orderFor, pinSkills } from '../pin.ts';
import { selectedAs, selecting } from '../project/change.ts';
import {
  type ManifestEntry,
  mismatch,
  type Pin,
  type Project,
  placedName,
  type Selected,
  selectionOf,
} from '../project/project.ts';
import type { ProjectLocation } from '../repository.ts';
import type { Order } from '../skills/build.ts';
import { findCandidates, type Skill } from '../skills/discover.ts';
import { contains } from '../skills/files.ts';
import { findNamed, isOutermost, type Survey, selectAll, selectNamed, skillsCalled, survey } from '../skills/select.ts';
import { parseSource } from '../source/grammar.ts';
import { localFolder, type OpenSource, ownFolder, withSource } from '../source/open.ts';

export interface GoneSkill {
  name: string;
  source: string;
}

export interface AvailableSkill {
  name: string;
  source: string;
  /** The command that pins it. */
  command: string;
}

/** What an entry has become, with its new pins. */
export interface Advanced {
  entry: ManifestEntry;
  pins: Pin[];
  gone: GoneSkill[];
  available: AvailableSkill[];
}

export interface Job {
  location: ProjectLocation;
  project: Project;
  /** The skills to move, if not all. */
  named?: Set<string>;
  allowInvisible?: boolean;
}

/** A skill to move, with its pin if the lock has one that agrees with the manifest. */
interface Wanted extends Selected {
  pin?: Pin;
}

/** Pins an entry's skills at the tip of its ref. Gives nothing if there is nothing to do. */
export async function advanceEntry(context: Context, job: Job, entry: ManifestEntry): Promise<Advanced | undefined> {
  const selection = selectionOf(job.project, entry);
  const wanted = wantedOf(job, entry, selection);
  const takesAll = !entry.select && !job.named;
  if ((wanted.length === 0 && !takesAll) || !mayRead(context, job, entry, wanted)) return undefined;

  const spec = { ...parseSource(entry.source), ref: entry.ref, path: entry.path };
  return withSource(context, job.location, spec, async (opened) => {
    // A skill that is named is always read again, which repairs a pin that was edited by hand.
    if (!takesAll && !job.named && wanted.every(({ pin }) => isCurrent(context, entry, opened, pin))) return undefined;

    const underPath = await survey(opened, { eager: takesAll });
    const found = await widened(underPath, wanted);
    const { orders, gone } = await matchSkills(context, found, wanted);
    const more = takesAll ? await remainingSkills(context, underPath, entry, [...orders.values()]) : [];
    const previous = wanted.flatMap(({ pin }) => (pin ? upstreamOf(pin) : []));
    const options = { allowInvisible: job.allowInvisible, previous, skipInvalid: takesAll };
    const pinned = await pinSkills(context, job.location, opened, [...orders.values(), ...more], options);
    const pins = pinned.map(({ pin }) => pin);

    const now = selectionAfter(selection, orders, pins);
    // The default branch's name is filled in only once every pin of the entry has it.
    const ref = pins.length === now.length ? opened.ref : entry.ref;
    return {
      entry: selecting({ ...entry, ref, path: found.opened.path }, now),
      pins,
      gone,
      available: takesAll ? [] : await newUpstream(context, job, underPath, pins, previous),
    };
  });
}

function wantedOf({ project, named }: Job, entry: ManifestEntry, selection: Selected[]): Wanted[] {
  const pins = new Map(project.pins.map((pin) => [pin.name, pin]));
  return selection
    .filter(({ name }) => !named || named.has(name))
    .map(({ own, name }) => ({ own, name, pin: mismatch(entry, own, pins.get(name)) ? undefined : pins.get(name) }));
}

/** A manifest from someone else can name any path on this machine. Warns about one that the user has not chosen. */
function mayRead(context: Context, { location, named }: Job, { source }: ManifestEntry, wanted: Wanted[]): boolean {
  if (named || parseSource(source).url || ownFolder(source)) return true;
  if (isTrustedPath(context, localFolder(context, location, source))) return true;
  const words = wanted.length > 0 ? ['update', ...wanted.map(({ name }) => name)] : ['add', source, '--all'];
  context.warn(
    'skipped',
    `skipped ${source}, a path that was not added on this machine; to read it, run: skillmount ${shellCommand(words)}`,
  );
  return false;
}

function isCurrent({ home }: Context, { ref, path = '.' }: ManifestEntry, { commit }: OpenSource, pin?: Pin): boolean {
  if (!ref || !pin || pin.commit !== commit) return false;
  return (path === '.' || contains(path, pin.path)) && has(cacheOf(home), 'skills', pin.digest);
}

/** Searches the whole source if upstream has moved a pinned skill out of the entry's path. */
async function widened(found: Survey, wanted: Wanted[]): Promise<Survey> {
  const lost = wanted.filter(({ own, pin }) => pin && skillsCalled(found, own).length === 0 && !brokenAt(found, pin));
  if (!found.opened.path || lost.length === 0) return found;
  const everywhere = await survey({ ...found.opened, path: undefined });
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
): Promise<Order[]> {
  if (found.skills.length === 0 && ordered.length > 0) return [];
  const taken = new Set(ordered.map(({ name, renamedFrom }) => renamedFrom ?? name));
  const skills = (await selectAll(context, found)).filter(({ name }) => !taken.has(name));
  return skills.map((skill) => orderFor(skill, placedName(entry, skill.name)));
}

/** The selection in its old order, with each skill as it is pinned now, and then the new ones. */
function selectionAfter(selection: Selected[], orders: Map<string, Order>, pins: Pin[]): Selected[] {
  const names = selection.map((skill) => [orders.get(skill.name)?.name ?? skill.name, skill] as const);
  return [...new Map([...names, ...pins.map((pin) => [pin.name, selectedAs(pin)] as const)]).values()];
}

/** The unpinned skills that upstream has added since the pinned commit. A folder has no commits, so there all count. */
async function newUpstream(
  context: Context,
  { location, project }: Job,
  found: Survey,
  pins: Pin[],
  previous: Pin[],
): Promise<AvailableSkill[]> {
  const { source, ref, commit } = found.opened;
  const earlier = previous.find((pin) => pin.commit !== commit)?.commit;
  if (commit && !earlier) return [];
  const taken = new Set([...project.pins, ...pins].map((pin) => selectedAs(pin).own));
  let others = found.skills.filter(isOutermost(found)).filter(({ name }) => !taken.has(name));
  if (earlier && others.length > 0) {
    try {
      const spec = { ...parseSource(source), commit: earlier };
      others = await withSource(context, location, spec, (old) => absentFrom(old, others));
    } catch (error) {
      // If the pinned commit cannot be fetched, any unpinned skill may be new.
      if (!(error instanceof SkillmountError)) throw error;
    }
  }
  return [...new Set(others.map(({ name }) => name))].map((name) => ({
    name,
    source,
    command: shellCommand(['skillmount', 'add', source, '--skill', name, ...(ref ? ['--ref', ref] : [])]),
  }));
}

/** The skills that an older tree lacks. A skill that has only moved is recognised by its `SKILL.md` or its name. */
async function absentFrom({ tree, rootName }: OpenSource, skills: Skill[]): Promise<Skill[]> {
  const { candidates } = await findCandidates(tree, '', rootName);
  const ids = new Set(candidates.map(({ id }) => id));
  const names = new Set(candidates.map(({ folderName }) => folderName));
  return skills.filter(
    ({ folder, id, name }) => !(tree.list(folder).has('SKILL.md') || ids.has(id) || names.has(name)),
  );
}
