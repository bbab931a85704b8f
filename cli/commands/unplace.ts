import { join } from 'node:path';
import type { Command } from 'commander';
import { unplace, unplaceAll } from '../../library/index.ts';
import { action, examples, type Given } from '../action.ts';
import { printResult } from '../output.ts';
import { printFailures } from '../placing.ts';

export function defineUnplace(program: Command): void {
  program
    .command('unplace')
    .description('Take out of this worktree all that place put in, and keep hooks from placing it again')
    .option('--all', 'do so in every worktree of the repository')
    .addHelpText('after', examples('skillmount unplace', 'skillmount unplace --all'))
    .action(action({ run, failed: (failures) => failures > 0 }));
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
