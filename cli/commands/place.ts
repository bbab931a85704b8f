import { Option } from 'commander';
import { type Placement, type Placements, place, placeAll, watch } from '../../library/index.ts';
import type { Command, Given } from '../command.ts';
import { printError, printResult } from '../output.ts';
import { describeProblems, headline, printFailures, withPlaceFlags } from '../placing.ts';

export function definePlace(program: Command): void {
  withPlaceFlags(program.command('place'))
    .description('Link this worktree to the skills that the base branch pins')
    .option('--each', "make one link for each skill, so that the project's own can go beside them")
    .option('--follow', 'place again whenever an agent starts here (default)')
    .option('--no-follow', 'change the skills only when asked to, or when a git hook runs')
    .option('--watch', 'place again whenever a layer is edited or the base moves')
    .addOption(
      new Option('--all', 'bring every placed worktree of the repository up to date').conflicts(['watch', 'preview']),
    )
    .option('--reset', 'forget the --base, --agent, --skills-from and --no-follow that this worktree remembers')
    .examples(
      'skillmount place',
      'skillmount place --agent claude-code pi opencode',
      'skillmount place --skills-from ~/my-skills --watch',
      'skillmount place --all',
    )
    .runs({ run, failed: (failures) => failures > 0 });
}

/** Gives the number of failures and problems. */
async function run({ json, ...options }: Given<{ all?: boolean; watch?: boolean }>): Promise<number> {
  const onPlaced = (placement: Placement) => printResult(placement, json, describe);
  if (options.all) {
    const result = await placeAll(options);
    printResult(result, json, describeAll);
    printFailures(result.failures, json);
    return result.failures.length + result.placements.flatMap(({ problems }) => problems).length;
  }
  if (options.watch) {
    await watch({ ...options, onPlaced, onError: (error) => printError(error, json) });
    return 0;
  }
  const placement = await place(options);
  onPlaced(placement);
  return placement.problems.length;
}

function describe(placement: Placement): string[] {
  const links = placement.links.map(({ path, target }) => `  ${path} -> ${target}`);
  return [`placed ${headline(placement)}`, ...links, ...describeProblems(placement.problems)];
}

function describeAll({ placements, failures }: Placements): string[] {
  if (placements.length + failures.length === 0) return ['No worktree of this repository is placed.'];
  return placements.flatMap((placement) => [
    `${placement.worktree}: ${headline(placement)}`,
    ...describeProblems(placement.problems),
  ]);
}
