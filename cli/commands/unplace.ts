import type { Command } from 'commander';
import { action, type Call, examples } from '../action.ts';

export function defineUnplace(program: Command): void {
  program
    .command('unplace')
    .description('Take out of this worktree all that place put in')
    .addHelpText('after', examples('skillmount unplace', 'skillmount -C ../job unplace'))
    .action(
      action({
        async run({ options }: Call<object>) {
          const { unplace } = await import('../../placer/unplace.ts');
          return unplace(options);
        },
        describe: ({ removed }) =>
          removed.length > 0 ? removed.map((path) => `removed ${path}`) : ['No link was placed here.'],
      }),
    );
}
