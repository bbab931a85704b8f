import { type Command, Option } from 'commander';
import type { Placement, Placements } from '../../library/index.ts';
import { place, placeAll, watch } from '../../library/index.ts';
import { count } from '../../library/plumbing.ts';
import type { Given } from '../action.ts';
import { action, examples, selfCommand } from '../action.ts';
import { describeBase, printError, printResult } from '../output.ts';

export function definePlace(program: Command): void {
  program
    .command('place')
    .description('Link this worktree to the skills that the base branch pins')
    .option('--agent <id...>', "the agents to place for, such as claude-code, pi or opencode (default: the manifest's)")
    .option(
      '--base <ref>',
      "the ref or commit to read the lock from (default: the settings', the last one, origin/HEAD, main or master)",
    )
    .option('--preview', 'read the working copy instead, this once')
    .option('--skills-from <dir...>', 'add local layers: folders whose children are skills')
    .option('--from <url>', 'copy missing skills from this share (default: $SKILLMOUNT_FROM)')
    .option('--follow', 'place again whenever an agent starts here (default)')
    .option('--no-follow', 'change the skills only when asked to, or when a git hook runs')
    .option('--watch', 'place again whenever a layer is edited or the base moves')
    .addOption(
      new Option('--all', 'bring every placed worktree of the repository up to date').conflicts(['watch', 'preview']),
    )
    .option('--reset', 'forget the --base, --agent, --skills-from and --no-follow that this worktree remembers')
    .addHelpText(
      'after',
      examples(
        'skillmount place',
        'skillmount place --agent claude-code pi opencode',
        'skillmount place --skills-from ~/my-skills --watch',
        'skillmount place --all',
      ),
    )
    .action(action({ run, failed: (failures) => failures > 0 }));
}

/** Gives the number of worktrees that failed. */
async function run({
  agent,
  json,
  ...flags
}: Given<{ agent?: string[]; all?: boolean; watch?: boolean }>): Promise<number> {
  const all = { ...flags, agents: agent, command: selfCommand(), followByDefault: true };
  const onPlaced = (placement: Placement) => printResult(placement, json, describe);
  if (flags.all) {
    const result = await placeAll(all);
    printResult(result, json, describeAll);
    for (const failure of result.failures)
      printError({ ...failure, message: `${failure.worktree}: ${failure.message}` }, json);
    return result.failures.length;
  }
  if (flags.watch) await watch({ ...all, onPlaced, onError: (error) => printError(error, json) });
  else onPlaced(await place(all));
  return 0;
}

function describe(placement: Placement): string[] {
  return [`placed ${headline(placement)}`, ...placement.links.map(({ path, target }) => `  ${path} -> ${target}`)];
}

function describeAll({ placements, failures }: Placements): string[] {
  if (placements.length + failures.length === 0) return ['No worktree of this repository is placed.'];
  return placements.map((placement) => `${placement.worktree}: ${headline(placement)}`);
}

function headline({ skills, base, preview }: Placement): string {
  const from = preview ? ' from the working copy (preview)' : base ? ` from ${describeBase(base)}` : '';
  return count(skills.length, 'skill') + from;
}
