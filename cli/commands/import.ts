import { type Imported, importLock, type Tried } from '../../library/index.ts';
import type { Command } from '../command.ts';
import { short, table } from '../output.ts';
import { noPlaceOption, placingTrial } from '../placing.ts';
import { describeExclusion } from './add.ts';

export function defineImport(program: Command): void {
  program
    .command('import')
    .description("Pin what another installer's lock names, with its agents and your edits")
    .argument('[file]', 'skills-lock.json, apm.lock.yaml, agents.toml or .coding-owl.lock.yaml (default: all here)')
    .option('--allow-invisible', 'accept text with invisible control characters')
    .addOption(noPlaceOption())
    .examples('skillmount import', 'skillmount import apm.lock.yaml')
    .runs(
      placingTrial({
        async run(options, [file]) {
          const imported = await importLock({ ...options, file });
          // The other tool's copies are expected to be in the way, and the result says what to do about them.
          const { notPlaced, leftovers, kept } = imported;
          const isExpected = notPlaced?.code === 'conflict' && leftovers.length + kept.length > 0;
          return isExpected ? { ...imported, notPlaced: undefined } : imported;
        },
        describe: (imported) => [...describePins(imported), ...describeNextSteps(imported)],
        failed: ({ skipped }) => skipped.some(({ code }) => code !== 'unsupported'),
      }),
    );
}

function describePins({ skills, agents, excludedIn }: Imported): string[] {
  return [
    ...table(
      skills.map(({ name, source, commit, digest, drifted, patch }) => [
        'pinned',
        name,
        source,
        short(commit ?? digest),
        drifted ? 'drifted: the source no longer has what was installed' : patch ? `edits are in ${patch.path}` : '',
      ]),
    ),
    ...(agents.length > 0 ? [`added to the project's agents: ${agents.join(', ')}`] : []),
    ...excludedIn.map(describeExclusion),
  ];
}

function describeNextSteps({ skills, commands, kept, setAside, placement }: Imported & Tried): string[] {
  const lines = kept.map(({ path, reason }) => `keep ${path}: ${reason}`);
  const blocked = [...new Set(kept.flatMap(({ skill }) => skill ?? []))];
  if (blocked.length > 0) {
    const name = blocked.length === 1 ? blocked[0] : '<name>';
    lines.push(
      `A kept copy is in its pin's way. To go on using it without the pin: skillmount remove ${blocked.join(' ')}`,
      `To use the pin, move the copy aside, and later put what you need of it into skillmount patch ${name}. For that, run:`,
      ...setAside.map((step) => `  ${step}`),
    );
  }
  const isPlaced = skills.every(({ name }) => placement?.skills.some((skill) => skill.name === name));
  const steps = [...commands, ...(isPlaced ? [] : ['skillmount place --preview'])];
  if (steps.length === 0) return lines;
  return [
    ...lines,
    `Nothing has been deleted. To finish${commands.length > 0 ? ', and remove what the pins and patches now hold' : ''}, run:`,
    ...steps.map((step) => `  ${step}`),
    ...(isPlaced ? [] : ['Then commit all of it together, and bring it to the base branch.']),
  ];
}
