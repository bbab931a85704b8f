import { type Options, withContext } from '../support/context.ts';
import { dropSkills, knownNames } from './project/change.ts';
import { editProject } from './project/edit.ts';
import { openWorktree } from './repository.ts';

/** Takes skills out of the working copy's manifest and lock. If one name is unknown, nothing changes. */
export function remove(options: Options & { names: string[] }): Promise<{ removed: string[] }> {
  return withContext(options, async (context) =>
    editProject(context, await openWorktree(context), (project) => {
      const names = knownNames(project, options.names);
      dropSkills(project, names);
      return { removed: [...names] };
    }),
  );
}
