import type { Context, Options } from '../support/context.ts';
import { writePatch } from './patch/stored.ts';
import { dropSkills, knownNames } from './project/change.ts';
import { editProject } from './project/edit.ts';
import type { Worktree } from './repository.ts';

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
    return { folder: project.folder, removed: [...known], patched };
  });
  // A patch goes only once the lock no longer names it.
  for (const { name } of patched) writePatch(worktree, folder, name, '');
  return { removed };
}
