import type { Command } from 'commander';
import { type Update, update } from '../../library/index.ts';
import { examples } from '../action.ts';
import { describeChanges } from '../changes.ts';
import { editAction, noPlaceOption } from '../placing.ts';

export function defineUpdate(program: Command): void {
  program
    .command('update')
    .description('Move pins to the tips of their refs, and say what changed')
    .argument('[name...]', 'the skills to move (default: all)')
    .option('--dry-run', 'print the diff and change nothing; exit 1 if a pin would move')
    .option('--allow-invisible', 'accept text with invisible control characters')
    .addOption(noPlaceOption())
    .addHelpText('after', examples('skillmount update --dry-run', 'skillmount update pdf'))
    .action(
      editAction({
        run: (options, names) => update({ ...options, names }),
        describe,
        failed: ({ dryRun, changes }) => dryRun && changes.length > 0,
      }),
    );
}

function describe({ changes, gone, available }: Update): string[] {
  return [
    ...(changes.length > 0 ? describeChanges(changes) : ['No pin moves.']),
    ...gone.map(
      ({ name, source }) => `${name} is gone from ${source}, and keeps its pin; to drop it: skillmount remove ${name}`,
    ),
    ...available.map(({ name, source, command }) => `${name} is new in ${source}; to take it: ${command}`),
  ];
}
