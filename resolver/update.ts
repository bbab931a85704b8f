import { withClaim } from '../cache/claims.ts';
import { has, storeOf } from '../cache/store.ts';
import { type Context, type Options, withContext } from '../support/context.ts';
import { SkillmountError } from '../support/error.ts';
import { mapParallel } from '../support/parallel.ts';
import { byName, shellCommand } from '../support/text.ts';
import { describeChanges, type SkillChange } from './changes.ts';
import { isTrustedPath } from './origins.ts';
import { orderFor, pinSkills } from './pin.ts';
import { knownNames } from './project/change.ts';
import { editProject, readWorkingProject } from './project/edit.ts';
import { type Entry, mismatch, ownName, type Pin, type Project, placedName, selectionOf } from './project/project.ts';
import { openWorktree, type Surroundings, surroundingsOf } from './repository.ts';
import type { Order } from './skills/build.ts';
import { findNamed, isOutermost, type Survey, selectAll, selectNamed, survey } from './skills/select.ts';
import { parseSource } from './source/grammar.ts';
import { localFolder, type OpenSource, ownFolder, withSource } from './source/open.ts';

export interface UpdateOptions extends Options {
  /** The skills to move. Default: all. */
  names?: string[];
  /** Change neither file, and give each change's diff. */
  dryRun?: boolean;
  allowInvisible?: boolean;
}

export interface Update {
  dryRun: boolean;
  changes: SkillChange[];
  /** Skills that upstream has deleted. Their pins stay. */
  gone: { name: string; source: string }[];
  /** Skills that are new upstream. They are never added. */
  available: { name: string; source: string; command: string }[];
}

/** What one entry of the manifest has become. */
interface Refreshed extends Pick<Update, 'gone' | 'available'> {
  entry: Entry;
  pins: Pin[];
}

interface Job extends UpdateOptions {
  around: Surroundings;
  project: Project;
  pinned: Map<string, Pin>;
  named: Set<string> | undefined;
}

/** Moves pins to the tips of their refs, and makes the lock agree with the manifest. If one source fails, none moves. */
export function update(options: UpdateOptions = {}): Promise<Update> {
  return withContext(options, (context) =>
    withClaim(context, 'all', async () => {
      const worktree = await openWorktree(context);
      const project = await readWorkingProject(context, worktree);
      if (project.entries.length + project.pins.length === 0) {
        throw new SkillmountError(
          'not-found',
          'this project has pinned no skills',
          'start with: skillmount add <source>',
        );
      }
      const named = options.names?.length ? knownNames(project, options.names) : undefined;
      const around = surroundingsOf(worktree);
      const job: Job = {
        ...options,
        around,
        project,
        named,
        pinned: new Map(project.pins.map((pin) => [pin.name, pin])),
      };
      const refreshed = await mapParallel(project.entries, (entry) => refreshEntry(context, job, entry));

      const apply = (current: Project) => applyRefreshed(current, job, refreshed);
      const { before, after } = options.dryRun
        ? apply(structuredClone(project))
        : await editProject(context, worktree, apply);
      const { dryRun = false } = options;
      return {
        dryRun,
        changes: await describeChanges(context, around, before, after, dryRun),
        gone: refreshed.flatMap(({ gone }) => gone),
        available: refreshed.flatMap(({ available }) => available),
      };
    }),
  );
}

async function refreshEntry(context: Context, job: Job, entry: Entry): Promise<Refreshed> {
  const untouched: Refreshed = { entry, pins: [], gone: [], available: [] };
  const owns = selectionOf(job.project, entry).filter((own) => job.named?.has(placedName(entry, own)) ?? true);
  const takesAll = !entry.select && !job.named;
  if (owns.length === 0 && !takesAll) return untouched;
  const spec = { ...parseSource(entry.source), ref: entry.ref, path: entry.path };
  if (
    !spec.url &&
    !job.named &&
    !ownFolder(entry.source) &&
    !isTrustedPath(context, localFolder(context, job.around, entry.source))
  ) {
    context.warn(
      `skipped ${entry.source}, a path that was not added on this machine; to read it, run: skillmount ${takesAll ? `add ${entry.source} --all` : `update ${owns.map((own) => placedName(entry, own)).join(' ')}`}`,
    );
    return untouched;
  }

  const standing = (own: string) => {
    const pin = job.pinned.get(placedName(entry, own));
    return mismatch(entry, own, pin) ? undefined : pin;
  };
  const previous = owns.flatMap((own) => standing(own) ?? []);
  return withSource(context, job.around, spec, async (opened) => {
    const isCurrent = ({ commit, digest }: Pin) =>
      commit && commit === opened.commit && has(storeOf(context.home), 'skills', digest);
    if (!takesAll && !job.named && entry.ref && previous.length === owns.length && previous.every(isCurrent))
      return untouched;

    const { found, path } = await surveyEntry(opened, takesAll);
    const gone: Refreshed['gone'] = [];
    const orders = new Map<string, Order>();
    const all = takesAll ? (await selectAll(context, found)).map(({ name }) => name) : [];
    for (const own of new Set([...owns, ...all])) {
      const pin = standing(own);
      const skill = await (pin ? findNamed : selectNamed)(context, found, own, pin?.path);
      // The manifest may know it by its folder, or by a name that upstream has changed. The pin keeps its name.
      if (skill)
        orders.set(own, orderFor(skill, pin || placedName(entry, own) !== own ? placedName(entry, own) : skill.name));
      else gone.push({ name: placedName(entry, own), source: entry.source });
    }
    const pinned = await pinSkills(context, job.around, opened, [...orders.values()], { ...job, previous });

    const now = (own: string) => orders.get(own)?.renamedFrom ?? orders.get(own)?.name ?? own;
    const select = [...new Set([...selectionOf(job.project, entry), ...all].map(now))];
    const renamed = [...orders.values()].flatMap(({ name, renamedFrom }): Entry['rename'] =>
      renamedFrom ? [[renamedFrom, name]] : [],
    );
    const rename = [...new Map([...entry.rename.filter(([own]) => now(own) === own), ...renamed])];
    const available = await newUpstream(context, job, found, select, previous);
    return {
      entry: { ...entry, ref: opened.ref, path, select, rename },
      pins: pinned.map(({ pin }) => pin),
      gone,
      available,
    };
  });
}

/** Looks under the entry's path, or everywhere if upstream has moved all that was there. */
async function surveyEntry(opened: OpenSource, eager: boolean): Promise<{ found: Survey; path: string | undefined }> {
  const found = await survey(opened, { eager });
  if (!opened.path || eager || found.skills.length + found.unloadable.length > 0) return { found, path: opened.path };
  return { found: await survey(opened, { path: '.' }), path: undefined };
}

/** The skills that are not selected, and were not there at the commit that was pinned. */
async function newUpstream(
  context: Context,
  job: Job,
  found: Survey,
  select: string[],
  previous: Pin[],
): Promise<Update['available']> {
  const { source, ref, commit } = found.opened;
  const taken = new Set([...select, ...job.project.pins.map(ownName)]);
  let others = found.skills.filter(isOutermost(found)).filter(({ name }) => !taken.has(name));
  const earlier = previous.find((pin) => pin.commit !== commit)?.commit;
  if (commit && !earlier) return [];
  if (earlier && others.length > 0) {
    const notIn = async ({ tree }: OpenSource) => others.filter(({ folder }) => !tree.list(folder).has('SKILL.md'));
    others = await withSource(context, job.around, { ...parseSource(source), commit: earlier }, notIn).catch(
      (error) => {
        // That commit is gone, so any of them may be new.
        if (error instanceof SkillmountError) return others;
        throw error;
      },
    );
  }
  return [...new Set(others.map(({ name }) => name))].map((name) => ({
    name,
    source,
    command: shellCommand(['skillmount', 'add', source, '--skill', name, ...(ref ? ['--ref', ref] : [])]),
  }));
}

function applyRefreshed(project: Project, job: Job, refreshed: Refreshed[]): { before: Pin[]; after: Pin[] } {
  const before = project.pins;
  const pins = new Map(before.map((pin) => [pin.name, pin]));
  // An entry that another command has changed meanwhile is that command's.
  const byOriginal = new Map(job.project.entries.map((entry, at) => [JSON.stringify(entry), refreshed[at]]));
  project.entries = project.entries.map((entry) => {
    const result = byOriginal.get(JSON.stringify(entry));
    for (const pin of result?.pins ?? []) pins.set(pin.name, pin);
    return result?.entry ?? entry;
  });

  const selected = new Set<string>();
  for (const entry of project.entries) {
    for (const name of selectionOf(project, entry).map((own) => placedName(entry, own))) {
      if (selected.has(name)) {
        throw new SkillmountError(
          'conflict',
          `the manifest selects two skills called ${name}`,
          `under ${entry.source}, add: rename: {${name}: vendor-${name}}`,
        );
      }
      selected.add(name);
    }
  }
  project.pins = [...pins.values()]
    .filter(({ name }) => selected.has(name) || job.named?.has(name) === false)
    .sort(byName);
  return { before, after: project.pins };
}
