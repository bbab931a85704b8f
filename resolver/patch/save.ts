// The operations that change a pin's patch.
import { join } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { withClaim } from '../../cache/claims.ts';
import type { Context } from '../../support/context.ts';
import { SkillmountError } from '../../support/error.ts';
import { selectedAs, selecting } from '../project/change.ts';
import { editProject, readWorkingProject } from '../project/edit.ts';
import {
  ownName,
  type Pin,
  type PinnedSkill,
  type Selected,
  selectionOf,
  showPin,
  upstreamOf,
} from '../project/project.ts';
import { locationOf, type Worktree } from '../repository.ts';
import { copyPath, readCopy, removeCopy, writeOrigin } from './copy.ts';
import { changedPaths, writeFolder } from './files.ts';
import { hasMarkers, merge } from './merge.ts';
import { noCopy, type PatchOptions, pinNamed } from './open.ts';
import { filesOf, type Patched, pinEdited } from './pin.ts';
import { patchPath, warnIfIgnored, writePatch } from './stored.ts';

export interface SavedPatch {
  /** The patch file. Null if the skill is now as its source has it. */
  path: string | null;
  skill: PinnedSkill;
}

export function savePatch(context: Context, options: PatchOptions, worktree: Worktree): Promise<SavedPatch> {
  return withClaim(context, 'all', async () => {
    const pin = pinNamed(await readWorkingProject(context, worktree), options.name);
    const { name } = pin;
    const path = copyPath(context, worktree, name);
    const copy = await readCopy(path, name);
    if (!copy) throw noCopy(name);
    const job = { ...options, location: locationOf(worktree) };
    // A copy from `--merge` moves the pin to its newer upstream, unless the pin's upstream has moved meanwhile.
    const next = upstreamOf(copy.pin).digest === upstreamOf(pin).digest ? copy.next : undefined;

    let { files, start } = copy;
    const refuseMarkers = () => {
      const marked = changedPaths(start, files).filter((changed) => hasMarkers(files.get(changed)));
      if (marked.length === 0) return;
      const hint = `resolve them there, then run skillmount patch ${name} --save again`;
      throw new SkillmountError('conflict', `${path} has conflicts in ${marked.join(', ')}`, hint);
    };
    refuseMarkers();
    // The pin has moved since the copy was made, by an update or a pull. Saving the copy as it is would undo that.
    if (copy.pin.digest !== pin.digest) {
      start = await filesOf(context, job, pin);
      ({ files } = await merge(context, copy.start, files, start));
      writeFolder(path, name, copy.files, files);
      writeOrigin(path, { pin, start, next });
      refuseMarkers();
    }

    const patched = await pinEdited(context, job, next ?? upstreamOf(pin), files, start);
    const saved = await record(context, worktree, pin, patched);
    await removeCopy(context, path, name);
    if (saved.path) await warnIfIgnored(context, saved.path);
    return saved;
  });
}

export async function dropPatch(context: Context, options: PatchOptions, worktree: Worktree): Promise<SavedPatch> {
  const pin = pinNamed(await readWorkingProject(context, worktree), options.name);
  if (!pin.patch)
    throw new SkillmountError(
      'not-found',
      `${pin.name} has no patch`,
      'to drop the edits in an unsaved copy, pass --discard',
    );
  return record(context, worktree, pin, { pin: upstreamOf(pin), text: '' });
}

function record(context: Context, worktree: Worktree, old: Pin, { pin, text }: Patched): Promise<SavedPatch> {
  return editProject(context, worktree, (project) => {
    const at = project.pins.findIndex((current) => isDeepStrictEqual(showPin(current), showPin(old)));
    if (at < 0) throw new SkillmountError('conflict', `another command has just moved ${pin.name}`, 'run this again');
    // The upstream that a copy was merged into may have given the skill another name.
    if (ownName(pin) !== ownName(old)) {
      const renamed = (skill: Selected) => (skill.name === pin.name ? selectedAs(pin) : skill);
      project.entries = project.entries.map((entry) => selecting(entry, selectionOf(project, entry).map(renamed)));
    }
    project.pins[at] = pin;
    writePatch(worktree, project.folder, pin.name, text);
    return { path: text ? join(worktree.root, project.folder, patchPath(pin.name)) : null, skill: showPin(pin) };
  });
}
