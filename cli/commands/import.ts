import type { Command } from 'commander';
import { importLock } from '../../library/index.ts';
import { examples } from '../action.ts';
import { short, table } from '../output.ts';
import { editAction, noPlaceOption } from '../placing.ts';
import { describeExclusion } from './add.ts';

export function defineImport(program: Command): void {
  program
    .command('import')
    .description("Pin what another installer's lock names")
    .argument('[file]', 'skills-lock.json, .coding-owl.lock.yaml or apm.lock.yaml (default: those in the root)')
    .option('--allow-invisible', 'accept text with invisible control characters')
    .addOption(noPlaceOption())
    .addHelpText('after', examples('skillmount import', 'skillmount import apm.lock.yaml'))
    .action(
      editAction({
        async run(options, [file]) {
          const imported = await importLock({ ...options, file });
          // The other tool's copies are expected to be in the way, and the result says what to do about them.
          const isExpected = imported.notPlaced?.code === 'conflict' && imported.leftovers.length > 0;
          return isExpected ? { ...imported, notPlaced: undefined } : imported;
        },
        describe: ({ skills, leftovers, excludedIn, placement }) => [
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
          "The other tool's files are untouched. Remove these, unless it still needs them:",
          ...leftovers.map((path) => `  ${path}`),
          ...(placement ? [] : ['Nothing is placed yet. To try the pins, then run: skillmount place --preview']),
        ],
      }),
    );
}
