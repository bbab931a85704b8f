import type { Context } from '../../support/context.ts';
import { SkillmountError } from '../../support/error.ts';
import { mergePatch, type Patched, pinEdited } from '../patch/pin.ts';
import { type Pin, type Project, upstreamOf } from '../project/project.ts';
import type { Job } from './advance.ts';

export interface PatchConflict {
  name: string;
  source: string;
  /** The files in which the patch and the source have changed the same thing. */
  files: string[];
}

/** Applies each patch to its skill's upstream, even if that has not `moved`, since the patch may have been edited. */
export async function carryPatches(
  context: Context,
  job: Job,
  moved: Pin[],
): Promise<{ patched: Patched[]; conflicts: PatchConflict[] }> {
  const patched: Patched[] = [];
  const conflicts: PatchConflict[] = [];
  for (const pin of job.project.pins) {
    if (!pin.patch || (job.named && !job.named.has(pin.name))) continue;
    const next = moved.find(({ name }) => name === pin.name) ?? upstreamOf(pin);
    const merged = await mergePatch(context, { ...job, folder: job.project.folder }, pin, next);
    const files = merged.conflicts.map((path) => path.replace(/\.conflict$/, ''));
    if (files.length > 0) conflicts.push({ name: pin.name, source: pin.source, files });
    // Both sides of the merge have been checked for invisible characters before.
    else patched.push(await pinEdited(context, { ...job, allowInvisible: true }, next, merged.files));
  }
  return { patched, conflicts };
}

/**
 * Puts the patched pins in the updated project, and gives those that it put there. `planned` are the pins that the
 * patches were worked out from, and `before` those that the lock has now. No patch may get lost between them.
 */
export function recordPatches(project: Project, planned: Pin[], before: Pin[], carried: Patched[]): Patched[] {
  const named = (pins: Pin[], name: string) => pins.find((pin) => pin.name === name);
  for (const { name, patch, digest } of before) {
    if (patch && !named(project.pins, name)) {
      const hint = `select it again, or drop it with its patch: skillmount remove ${name}`;
      throw new SkillmountError('conflict', `${name} has a patch, and the manifest no longer selects it`, hint);
    }
    if ((patch || named(planned, name)?.patch) && named(planned, name)?.digest !== digest)
      throw new SkillmountError('conflict', `another command has just changed ${name}`, 'run this again');
  }
  const kept = carried.filter(({ pin }) => named(project.pins, pin.name));
  project.pins = project.pins.map((old) => kept.find(({ pin }) => pin.name === old.name)?.pin ?? old);
  return kept;
}

export function conflicting(conflicts: PatchConflict[]): SkillmountError {
  const causes = conflicts.map(
    ({ name, source, files }) =>
      `the patch of ${name} conflicts with what ${source} has changed in ${files.join(', ')}`,
  );
  const name = conflicts.length === 1 ? conflicts[0]?.name : '<name>';
  return new SkillmountError(
    'conflict',
    `${causes.join(', and ')}, so no pin moves`,
    `resolve it with skillmount patch ${name} --merge, drop the patch with --drop, or move the other pins with skillmount update --skip-conflicts`,
  );
}
