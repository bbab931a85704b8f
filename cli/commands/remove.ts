import type { Command } from 'commander';
import { remove } from '../../library/index.ts';
import { action, examples } from '../action.ts';

export function defineRemove(program: Command): void {
  program
    .command('remove')
    .description('Take skills out of the manifest and the lock')
    .argument('<name...>', 'the names that they are placed under')
    .addHelpText('after', examples('skillmount remove pdf docx'))
    .action(
      action({
        run: (options, names) => remove({ ...options, names }),
        describe: ({ removed }) => removed.map((name) => `removed ${name}`),
      }),
    );
}
