import { existsSync } from 'node:fs';
import { dirname, join, posix } from 'node:path';
import { sha256 } from '../cache/digest.ts';
import type { Context, Options } from '../support/context.ts';
import { makeRealFolder, replaceFile } from '../support/write.ts';
import { copyPath } from './patch/copy.ts';
import { patchPath, readPatch, writePatch } from './patch/stored.ts';
import { dropSkills, knownNames } from './project/change.ts';
import { editProject } from './project/edit.ts';
import { locationOf, type Worktree } from './repository.ts';

export interface RemoveOptions extends Options {
  names: string[];
}

export async function remove(
  context: Context,
  options: RemoveOptions,
  worktree: Worktree,
): Promise<{ removed: string[] }> {
  const { folder, removed, patched } = await editProject(context, worktree, (project) => {
    const known = knownNames(project, options.names);
    const patched = project.pins.filter(({ name, patch }) => patch && known.has(name));
    dropSkills(project, known);
    project.writable &&= project.writable.filter((name) => !known.has(name));
    return { folder: project.folder, removed: [...known], patched };
  });
  // A patch goes only once the lock no longer names it.
  for (const { name } of patched) await removePatch(context, worktree, folder, name);
  for (const name of removed) {
    const copy = copyPath(context, worktree, name);
    if (existsSync(copy))
      context.warn('patch', `your editable copy ${copy} stays; to delete it, run: skillmount patch ${name} --discard`);
  }
  return { removed };
}

/** A patch that has not been committed is the only record of somebody's edits, so it is kept in the git folder. */
async function removePatch(context: Context, worktree: Worktree, folder: string, name: string): Promise<void> {
  const read = (commit?: string) =>
    readPatch(context, locationOf(worktree, commit), posix.join(folder, patchPath(name)));
  const text = await read();
  let whereabouts = 'the last commit has it';
  if (text && text !== (await read('HEAD'))) {
    const kept = join(worktree.commonDir, 'kept-skills', `${name}-${sha256(text).slice(0, 12)}.patch`);
    makeRealFolder(dirname(kept));
    replaceFile(kept, text, { flush: true });
    whereabouts = `it was not committed, so it is kept as ${kept}`;
  }
  writePatch(worktree, folder, name, '');
  if (text) context.warn('patch', `deleted the patch of ${name} with its pin; ${whereabouts}`);
}
