import type { Command } from 'commander';
import { action, type Call, examples } from '../action.ts';

export function defineRemove(program: Command): void {
  program
    .command('remove')
    .description('Take skills out of the manifest and the lock')
    .argument('<name...>', 'the names that they are placed under')
    .addHelpText('after', examples('skillmount remove pdf docx'))
    .action(
      action({
        async run({ args: names, options }: Call<object>) {
          const { remove } = await import('../../resolver/remove.ts');
          return remove({ ...options, names });
        },
        describe: ({ removed }) => removed.map((name) => `removed ${name}`),
        refreshes: true,
      }),
    );
}
