import { remove } from '../../library/index.ts';
import type { Command } from '../command.ts';
import { noPlaceOption, placingTrial } from '../placing.ts';

export function defineRemove(program: Command): void {
  program
    .command('remove')
    .description('Take skills out of the manifest and the lock')
    .argument('<name...>', 'the names that they are placed under')
    .addOption(noPlaceOption())
    .examples('skillmount remove pdf docx')
    .runs(
      placingTrial({
        run: (options, names) => remove({ ...options, names }),
        describe: ({ removed }) => removed.map((name) => `removed ${name}`),
      }),
    );
}
