import type { Context, Options } from '../support/context.ts';
import { dropSkills, knownNames } from './project/change.ts';
import { editProject } from './project/edit.ts';
import type { Worktree } from './repository.ts';

export interface RemoveOptions extends Options {
  names: string[];
}

export function remove(context: Context, { names }: RemoveOptions, worktree: Worktree): Promise<{ removed: string[] }> {
  return editProject(context, worktree, (project) => {
    const known = knownNames(project, names);
    dropSkills(project, known);
    return { removed: [...known] };
  });
}
