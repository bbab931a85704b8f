import { type Update, update } from '../../library/index.ts';
import { describeChanges } from '../changes.ts';
import type { Command } from '../command.ts';
import { noPlaceOption, placingTrial } from '../placing.ts';
import { describeStaying } from '../staying.ts';

export function defineUpdate(program: Command): void {
  program
    .command('update')
    .description('Move pins to the newest version that their refs allow, and say what changed')
    .argument('[name...]', 'the skills to move (default: all)')
    .option('--dry-run', 'print the diff and change nothing; exit 1 if a pin would move')
    .option('--skip-conflicts', 'keep each pin whose patch conflicts, and move the others')
    .option('--minimum-age <duration>', "in place of the manifest's minimum_age; 0 takes the newest")
    .option('--allow-invisible', 'accept text with invisible control characters')
    .addOption(noPlaceOption())
    .examples('skillmount update --dry-run', 'skillmount update pdf')
    .runs(
      placingTrial({
        run: (options, names) => update({ ...options, names }),
        describe,
        failed: ({ dryRun, changes }) => dryRun && changes.length > 0,
      }),
    );
}

function describe(result: Update): string[] {
  const { dryRun, changes, available } = result;
  const rewritten = changes.flatMap(({ from, to }) =>
    !dryRun && to?.patch && to.patch.hash !== from?.patch?.hash ? to.patch.path : [],
  );
  const notes = [
    ...rewritten.map((path) => `rewrote ${path}; commit it together with the lock`),
    ...describeStaying(result),
    ...available.map(({ name, source, command }) => `${name} is new in ${source}; to take it: ${command}`),
  ];
  if (changes.length === 0) return ['No pin moves.', ...notes];
  // Without the blank line, a note would read as part of the diff.
  return [...describeChanges(changes), ...(dryRun && notes.length > 0 ? [''] : []), ...notes];
}
