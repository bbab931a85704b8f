import { withClaim } from '../../cache/claims.ts';
import type { Context, Options } from '../../support/context.ts';
import { SkillmountError } from '../../support/error.ts';
import { mapParallel } from '../../support/parallel.ts';
import { describeChanges, type SkillChange } from '../diff/changes.ts';
import { writePatch } from '../patch/stored.ts';
import { knownNames } from '../project/change.ts';
import { editProject, readWorkingProject } from '../project/edit.ts';
import { type Project, selectionOf } from '../project/project.ts';
import { locationOf, type Worktree } from '../repository.ts';
import { warnOfDropped } from '../skills/dropped.ts';
import type { AgeOptions } from '../versions.ts';
import { type Advanced, advanceEntry, type GoneSkill, type Job } from './advance.ts';
import type { AvailableSkill } from './available.ts';
import type { HeldBack } from './hold.ts';
import { carryPatches, conflicting, type PatchConflict, recordPatches } from './patches.ts';

export interface UpdateOptions extends Options, AgeOptions {
  /** The skills to move. Default: all. */
  names?: string[];
  /** Change neither file, and give each change's diff. */
  dryRun?: boolean;
  /** Keep each pin whose patch conflicts, and move the others. By default a conflict is an error, and no pin moves. */
  skipConflicts?: boolean;
  allowInvisible?: boolean;
}

export interface Update {
  dryRun: boolean;
  changes: SkillChange[];
  /** Skills that upstream has deleted. Their pins stay. */
  gone: GoneSkill[];
  /** Skills that are new upstream. They are never added. */
  available: AvailableSkill[];
  /** Newer versions that `minimum_age` keeps out for now. */
  held: HeldBack[];
  /** With `skipConflicts`, the pins that stay because their patches conflict. */
  conflicts: PatchConflict[];
}

export async function update(context: Context, options: UpdateOptions, worktree: Worktree): Promise<Update> {
  const { names = [], dryRun = false, skipConflicts, allowInvisible, minimumAge } = options;
  return withClaim(context, 'all', async () => {
    const location = locationOf(worktree);
    const project = await readWorkingProject(context, worktree);
    if (project.entries.length + project.pins.length === 0)
      throw new SkillmountError(
        'not-found',
        'this project has pinned no skills',
        'start with: skillmount add <source>',
      );
    const named = names.length > 0 ? knownNames(project, names) : undefined;

    const job = { location, project, named, allowInvisible, minimumAge };
    const { results, patched, conflicts } = await advanceAll(context, job, skipConflicts);
    // Results are keyed by the entry's content, so an entry that another command changes meanwhile is left alone.
    const byEntry = new Map(project.entries.map((entry, at) => [JSON.stringify(entry), results[at]]));
    const record = (current: Project) => {
      const before = current.pins;
      recordAdvances(current, byEntry, named);
      const written = recordPatches(current, project.pins, before, patched);
      for (const { pin, text } of dryRun ? [] : written) writePatch(worktree, current.folder, pin.name, text);
      return { before, after: current.pins };
    };
    const { before, after } = dryRun ? record({ ...project }) : await editProject(context, worktree, record);

    const known = new Set(before.map(({ digest }) => digest));
    const fresh = after.filter(({ digest }) => !known.has(digest));
    warnOfDropped(context, project, fresh);
    const changes = await describeChanges(context, { pins: before, location }, { pins: after, location });
    return {
      dryRun,
      changes: dryRun ? changes : changes.map(({ diff, ...change }) => change),
      gone: results.flatMap((result) => result?.gone ?? []),
      available: results.flatMap((result) => result?.available ?? []),
      held: results.flatMap((result) => result?.held ?? []),
      conflicts,
    };
  });
}

/** Gives what each entry becomes, in the manifest's order, and the patched pins. */
async function advanceAll(context: Context, job: Job, skipConflicts?: boolean) {
  const { entries } = job.project;
  const results = await mapParallel(entries, (entry) => advanceEntry(context, job, entry));
  const moved = results.flatMap((result) => result?.pins ?? []);
  const { patched, conflicts } = await carryPatches(context, job, moved);
  if (conflicts.length > 0 && !skipConflicts) throw conflicting(conflicts);

  // A pin whose patch conflicts stays. Its move may have changed its entry, as a rename does, so that is redone.
  const staying = new Set(conflicts.map(({ name }) => name));
  const quiet = { ...context, warn() {} };
  for (const [at, entry] of entries.entries()) {
    if (results[at]?.pins.some(({ name }) => staying.has(name)))
      results[at] = await advanceEntry(quiet, { ...job, staying }, entry);
  }
  return { results, patched, conflicts };
}

/** Puts the new entries and pins in the project, and drops the pins that the manifest no longer selects. */
function recordAdvances(
  project: Project,
  byEntry: Map<string, Advanced | undefined>,
  named: Set<string> | undefined,
): void {
  const before = project.pins;
  const results = project.entries.map((entry) => byEntry.get(JSON.stringify(entry)));
  project.entries = project.entries.map((entry, at) => results[at]?.entry ?? entry);

  const selected = selectedNames(project);
  const pins = new Map([...before, ...results.flatMap((result) => result?.pins ?? [])].map((pin) => [pin.name, pin]));
  project.pins = [...pins.values()].filter(({ name }) => selected.has(name) || (named && !named.has(name)));
}

/** The names that the manifest places skills under. Two skills under one name are refused. */
function selectedNames(project: Project): Set<string> {
  const names = new Set<string>();
  for (const entry of project.entries) {
    for (const { own, name } of selectionOf(project, entry)) {
      if (names.has(name)) {
        throw new SkillmountError(
          'conflict',
          `the manifest selects two skills called ${name}`,
          `under ${entry.source}, add: rename: {${own}: vendor-${own}}`,
        );
      }
      names.add(name);
    }
  }
  return names;
}
