import { type Diff, type DiffOptions, diff } from '../../library/index.ts';
import { describeChanges } from '../changes.ts';
import type { Command } from '../command.ts';
import { describeAsMarkdown } from '../markdown.ts';
import { describeBase } from '../output.ts';

export function defineDiff(program: Command): void {
  program
    .command('diff')
    .description('Show how the text of the pinned skills differs between two locks')
    .argument('[before]', 'the ref or commit with the old lock (default: the base)')
    .argument('[after]', 'the ref or commit with the new lock (default: the working copy)')
    .option('--skill <name...>', 'compare only these skills')
    .option('--markdown', 'print Markdown that fits a pull request comment')
    .option('--from <url>', 'the share, registry or folder to copy missing skills from (default: $SKILLMOUNT_FROM)')
    .examples('skillmount diff', 'skillmount diff HEAD~1 HEAD --skill pdf', 'skillmount diff main topic --markdown')
    .runs<DiffOptions & { markdown?: boolean }, Diff>({
      run: (options, [before, after]) => diff({ ...options, before, after }),
      describe: (result, { markdown }) => (markdown ? describeAsMarkdown(result.changes) : describe(result)),
      failed: ({ changes }) => changes.some(({ missing }) => missing === 'new'),
    });
}

function describe({ before, after, changes }: Diff): string[] {
  if (changes.length > 0) return describeChanges(changes);
  return [`No pin differs between ${describeBase(before)} and ${after ? describeBase(after) : 'the working copy'}.`];
}
