import { join } from 'node:path';
import { unplace, unplaceAll } from '../../library/index.ts';
import type { Command, Given } from '../command.ts';
import { printResult } from '../output.ts';
import { printFailures } from '../placing.ts';

export function defineUnplace(program: Command): void {
  program
    .command('unplace')
    .description('Take out of this worktree all that place put in, and keep hooks from placing it again')
    .option('--all', 'do so in every worktree of the repository')
    .examples('skillmount unplace', 'skillmount unplace --all')
    .runs({ run, failed: (failures) => failures > 0 });
}

/** Gives the number of worktrees that failed. */
async function run(options: Given<{ all?: boolean }>): Promise<number> {
  if (!options.all) {
    printResult(await unplace(options), options.json, ({ removed }) => describe(removed));
    return 0;
  }
  const result = await unplaceAll(options);
  printResult(result, options.json, ({ worktrees }) =>
    describe(worktrees.flatMap(({ worktree, removed }) => removed.map((path) => join(worktree, path)))),
  );
  printFailures(result.failures, options.json);
  return result.failures.length;
}

function describe(removed: string[]): string[] {
  return removed.length > 0 ? removed.map((path) => `removed ${path}`) : ['No link was placed here.'];
}
