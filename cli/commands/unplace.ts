import type { Command } from 'commander';
import { unplace } from '../../library/index.ts';
import { action, examples } from '../action.ts';

export function defineUnplace(program: Command): void {
  program
    .command('unplace')
    .description('Take out of this worktree all that place put in')
    .addHelpText('after', examples('skillmount unplace', 'skillmount -C ../job unplace'))
    .action(
      action({
        run: unplace,
        describe: ({ removed }) =>
          removed.length > 0 ? removed.map((path) => `removed ${path}`) : ['No link was placed here.'],
      }),
    );
}
