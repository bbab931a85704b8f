import { existsSync } from 'node:fs';
import { join } from 'node:path';
import type { Worktree } from '../../resolver/repository.ts';
import type { Context } from '../../support/context.ts';
import { findProgram } from '../../support/programs.ts';
import { configuredEvents } from './config.ts';
import { hooksFolder, reachesScript } from './files.ts';
import { findLefthook, sourcesRc } from './managers.ts';
import { EVENTS, missingProgram, SOURCED_CALL, scriptFile } from './script.ts';

/** A problem, where hooks were installed in this repository but no longer all run in this worktree. */
export async function inspectHooks(
  context: Context,
  repository: Worktree,
): Promise<{ message: string; hint: string } | undefined> {
  if (!existsSync(scriptFile(repository))) return undefined;
  const hint = 'run there: skillmount hook install';
  const [hooks, configured] = await Promise.all([
    hooksFolder(context, repository),
    configuredEvents(context, repository),
  ]);
  const inFiles = EVENTS.filter((event) => !configured.includes(event));
  const lefthook = inFiles.length > 0 ? findLefthook(context, repository) : undefined;
  if (lefthook && !lefthook.runsScript) {
    return {
      message: `lefthook's next install drops skillmount's hooks in ${repository.root}`,
      hint: lefthook.isFree ? hint : `add this line to lefthook's rc file: ${SOURCED_CALL}`,
    };
  }
  const isReached = (hook: string) => reachesScript(context, hook) || (lefthook && sourcesRc(hook));
  const lost = inFiles.filter((event) => !isReached(join(hooks, event)));
  if (lost.length > 0)
    return { message: `git does not run skillmount at ${lost.join(', ')} in ${repository.root}`, hint };
  const missing = missingProgram(repository);
  if (!missing || findProgram('skillmount', context.env)) return undefined;
  return { message: `the hooks of ${repository.root} run ${missing}, which is gone`, hint };
}
