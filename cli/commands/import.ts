import type { Command } from 'commander';
import { importLock } from '../../library/index.ts';
import { action, examples } from '../action.ts';
import { short, table } from '../output.ts';
import { describeExclusion } from './add.ts';

export function defineImport(program: Command): void {
  program
    .command('import')
    .description("Pin what another installer's lock names")
    .argument('[file]', 'skills-lock.json, .coding-owl.lock.yaml or apm.lock.yaml (default: those in the root)')
    .option('--allow-invisible', 'accept text with invisible control characters')
    .addHelpText('after', examples('skillmount import', 'skillmount import apm.lock.yaml'))
    .action(
      action({
        run: (options, [file]) => importLock({ ...options, file }),
        describe: ({ skills, leftovers, excludedIn }) => [
          ...table(
            skills.map(({ name, source, commit, digest, drifted }) => [
              'pinned',
              name,
              source,
              short(commit ?? digest),
              drifted ? 'drifted: upstream no longer matches the recorded hash' : '',
            ]),
          ),
          ...excludedIn.map(describeExclusion),
          "The other tool's files are untouched. Remove these before you place, unless it still needs them:",
          ...leftovers.map((path) => `  ${path}`),
        ],
      }),
    );
}
