import type { Context } from '../../support/context.ts';
import { SkillmountError } from '../../support/error.ts';
import { mergePatch, type Patched, pinEdited } from '../patch/pin.ts';
import { upstreamOf } from '../patch/upstream.ts';
import type { Pin, Project } from '../project/project.ts';
import type { Job } from './advance.ts';

/** Applies each patch to the skill's new upstream among `moved`, or to its old one, so that a hand edit counts too. */
export async function carryPatches(context: Context, job: Job, moved: Pin[]): Promise<Patched[]> {
  const carried: Patched[] = [];
  for (const pin of job.project.pins) {
    if (!pin.patch || (job.named && !job.named.has(pin.name))) continue;
    const next = moved.find(({ name }) => name === pin.name) ?? upstreamOf(pin);
    const { files, conflicts } = await mergePatch(context, { ...job, folder: job.project.folder }, pin, next);
    if (conflicts.length > 0) throw conflicting(pin, conflicts);
    // Both sides of the merge have been checked for invisible characters before.
    carried.push(await pinEdited(context, { ...job, allowInvisible: true }, next, files));
  }
  return carried;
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

function conflicting({ name, source }: Pin, files: string[]): SkillmountError {
  const paths = files.map((path) => path.replace(/\.conflict$/, '')).join(', ');
  return new SkillmountError(
    'conflict',
    `the patch of ${name} conflicts with what ${source} has changed in ${paths}, so no pin moves`,
    `resolve it with skillmount patch ${name} --merge, drop the patch with --drop, or update the other skills by name`,
  );
}
