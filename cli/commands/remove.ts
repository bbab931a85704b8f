import type { Command } from 'commander';
import { remove } from '../../library/index.ts';
import { examples } from '../action.ts';
import { editAction, noPlaceOption } from '../placing.ts';

export function defineRemove(program: Command): void {
  program
    .command('remove')
    .description('Take skills out of the manifest and the lock')
    .argument('<name...>', 'the names that they are placed under')
    .addOption(noPlaceOption())
    .addHelpText('after', examples('skillmount remove pdf docx'))
    .action(
      editAction({
        run: (options, names) => remove({ ...options, names }),
        describe: ({ removed }) => removed.map((name) => `removed ${name}`),
      }),
    );
}
