import type { Command } from 'commander';
import { type HeldBack, type Update, update } from '../../library/index.ts';
import { examples } from '../action.ts';
import { describeChanges } from '../changes.ts';
import { short, summary } from '../output.ts';
import { editAction, noPlaceOption } from '../placing.ts';

export function defineUpdate(program: Command): void {
  program
    .command('update')
    .description('Move pins to the tips of their refs, and say what changed')
    .argument('[name...]', 'the skills to move (default: all)')
    .option('--dry-run', 'print the diff and change nothing; exit 1 if a pin would move')
    .option('--minimum-age <duration>', "in place of the manifest's minimum_age; 0 takes the newest")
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

function describe({ changes, gone, available, held }: Update): string[] {
  return [
    ...(changes.length > 0 ? describeChanges(changes) : ['No pin moves.']),
    ...held.map(describeHeld),
    ...gone.map(
      ({ name, source }) => `${name} is gone from ${source}, and keeps its pin; to drop it: skillmount remove ${name}`,
    ),
    ...available.map(({ name, source, command }) => `${name} is new in ${source}; to take it: ${command}`),
  ];
}

function describeHeld({ names, source, version, until }: HeldBack): string {
  const subject = `${summary(names.join(', '))}: minimum_age holds back`;
  if (!version || !until)
    return `${subject} a change in ${source}, which gives no dates; to take it, pass --minimum-age 0`;
  return `${subject} ${source} ${version.replace(/^[0-9a-f]{40,}$/, short)} until ${until.replace(/\.\d+/, '')}`;
}
