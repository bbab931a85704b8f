import { inspectHooks } from '../../placer/hooks/inspect.ts';
import { openRepository } from '../../resolver/repository.ts';
import { withContext } from '../../support/context.ts';

/** What `doctor` would say of the hooks in this worktree. */
export function hookProblem(world, cwd, env = {}) {
  const options = { cwd, env: { ...world.env, ...env } };
  return withContext(options, async (context) => inspectHooks(context, await openRepository(context)));
}
