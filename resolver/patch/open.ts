// The operations on an editable copy that leave the repository as it is.
import { existsSync } from 'node:fs';
import { withClaim } from '../../cache/claims.ts';
import type { Context, Options } from '../../support/context.ts';
import { SkillmountError } from '../../support/error.ts';
import type { FromOptions } from '../fetch/suppliers.ts';
import { knownNames } from '../project/change.ts';
import { readWorkingProject } from '../project/edit.ts';
import { type Pin, type Project, selectionOf } from '../project/project.ts';
import { locationOf, openWorktree } from '../repository.ts';
import { normalizeName } from '../skills/name.ts';
import { advanceEntry } from '../update/advance.ts';
import type { AgeOptions } from '../versions.ts';
import { copyPath, createCopy, readCopy, removeCopy } from './copy.ts';
import { changedPaths } from './files.ts';
import { filesOf, mergePatch } from './pin.ts';

export interface PatchOptions extends Options, FromOptions {
  /** The name that the skill is placed under. */
  name: string;
  allowInvisible?: boolean;
}

export interface EditableCopy {
  path: string;
}

/** With `merge`, the copy has the patch merged into what `update` would pin. An edited copy is handed back as it is. */
export async function patch(
  context: Context,
  options: PatchOptions & AgeOptions & { merge?: boolean },
): Promise<EditableCopy> {
  const worktree = await openWorktree(context);
  const project = await readWorkingProject(context, worktree);
  const pin = pinNamed(project, options.name);
  const { name } = pin;
  const path = copyPath(context, worktree, name);
  const copy = await readCopy(path, name);
  if (copy && (copy.next || changedPaths(copy.start, copy.files).length > 0)) {
    const choices = `skillmount patch ${name} --save keeps them, and --discard drops them`;
    if (options.merge && !copy.next) throw new SkillmountError('conflict', `${path} has unsaved edits`, choices);
    context.warn('patch', `this copy has unsaved edits; ${choices}`);
    return { path };
  }

  return withClaim(context, 'all', async () => {
    const job = { ...options, location: locationOf(worktree), folder: project.folder };
    const entry = project.entries.find((one) => selectionOf(project, one).some((skill) => skill.name === name));
    const advanced =
      options.merge && entry
        ? await advanceEntry(context, { ...job, project, named: new Set([name]) }, entry)
        : undefined;
    const next = advanced?.pins[0];
    const merged = next && (await mergePatch(context, job, pin, next));
    const start = await filesOf(context, job, pin);
    if (copy) await removeCopy(context, path, name);
    await createCopy(context, path, { pin, next, start }, merged?.files ?? start);
    for (const file of merged?.conflicts ?? []) context.warn('patch', `resolve the conflict in ${file}`);
    return { path };
  });
}

/** It works for a skill that has left the lock, too. */
export async function discardCopy(context: Context, options: PatchOptions): Promise<EditableCopy> {
  const name = normalizeName(options.name);
  const path = copyPath(context, await openWorktree(context), name);
  if (!name || !existsSync(path)) throw noCopy(options.name);
  await removeCopy(context, path, name);
  return { path };
}

export function pinNamed(project: Project, written: string): Pin {
  const names = knownNames(project, [written]);
  const pin = project.pins.find(({ name }) => names.has(name));
  if (pin) return pin;
  throw new SkillmountError('out-of-date', `${written} is not in the lock yet`, `run: skillmount update ${written}`);
}

export function noCopy(name: string): SkillmountError {
  return new SkillmountError(
    'not-found',
    `this worktree has no copy of ${name} to edit`,
    `make one: skillmount patch ${name}`,
  );
}
