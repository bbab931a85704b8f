import { find } from '../../library/index.ts';
import type { Command } from '../command.ts';
import { summary } from '../output.ts';

export function defineFind(program: Command): void {
  program
    .command('find')
    .description('Search the skills.sh directory')
    .argument('<words...>', 'what to look for')
    .examples('skillmount find pdf forms')
    .runs({
      run: (options, words) => find({ ...options, query: words.join(' ') }),
      describe: ({ skills }) =>
        skills.length === 0
          ? ['No skills match.']
          : skills.flatMap(({ name, source, installs, command }) => [
              `${summary(name)}  ${summary(source)}${installs === null ? '' : `  ${installs} installs`}`,
              `  ${command ?? '(not in a git repository, so it cannot be pinned)'}`,
            ]),
    });
}
