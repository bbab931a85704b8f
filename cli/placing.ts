// What the commands that place have in common.
import { Option } from 'commander';
import type { Placement, Problem, Tried, WorktreeFailure } from '../library/index.ts';
import { count } from '../library/plumbing.ts';
import type { Action, Command } from './command.ts';
import { describeBase, printError } from './output.ts';

/** The flags that say what to place, for `place` and `exec`. */
export function withPlaceFlags(command: Command): Command {
  return command
    .option('--agent <id...>', "the agents to place for, such as claude-code, pi or opencode (default: the manifest's)")
    .option(
      '--base <ref>',
      "the ref or commit to read the lock from (default: the settings', the manifest's, origin/HEAD, main or master)",
    )
    .option('--preview', "try the working copy's pins instead, until the lock changes or the base has it")
    .option('--skills-from <dir...>', 'add local layers: folders whose children are skills')
    .option('--share-only', 'never contact a source (default: $SKILLMOUNT_SHARE_ONLY)')
    .option('--from <url>', 'the share, registry or folder to copy missing skills from (default: $SKILLMOUNT_FROM)');
}

export function noPlaceOption(): Option {
  return new Option('--no-place', 'change the manifest and the lock, and place nothing');
}

/** Has an action that edits the pins also say how its result was placed, as a trial. */
export function placingTrial<Flags, Result extends object>(
  action: Action<Flags, Result>,
): Action<Flags, Result & Tried> {
  return {
    run: action.run,
    describe: (result, ...given) => [...(action.describe?.(result, ...given) ?? []), ...describeTrial(result)],
    failed(result, options) {
      const { notPlaced, placement } = result;
      if (notPlaced) {
        const message = `the manifest and the lock are saved, but nothing was placed: ${notPlaced.message}`;
        const hint = `${notPlaced.hint}\nthen run: skillmount place --preview`;
        printError({ ...notPlaced, message, hint }, options.json);
      }
      return Boolean(notPlaced || placement?.problems.length || action.failed?.(result, options));
    },
  };
}

function describeTrial({ placement }: Tried): string[] {
  if (!placement) return [];
  return [
    `placed ${headline(placement)}`,
    ...(placement.preview ? ['To keep it, commit the manifest and the lock, and bring them to the base branch.'] : []),
    ...describeProblems(placement.problems),
  ];
}

export function headline({ skills, base, preview }: Placement): string {
  const from = preview ? ' from the working copy, as a trial' : base ? ` from ${describeBase(base)}` : '';
  const plugins = skills.filter((skill) => 'plugin' in skill).length;
  const amounts = Object.entries({ skill: skills.length - plugins, plugin: plugins }).filter(([, amount]) => amount);
  const what = amounts.map(([noun, amount]) => count(amount, noun)).join(' and ') || '0 skills';
  return what + from + (base?.upstream ? ` (${base.upstream})` : '');
}

export function describeProblems(problems: readonly Problem[]): string[] {
  return problems.flatMap(({ message, hint }) => [`problem: ${message}`, `  hint: ${hint}`]);
}

export function printFailures(failures: readonly WorktreeFailure[], json: boolean): void {
  for (const failure of failures) printError({ ...failure, message: `${failure.worktree}: ${failure.message}` }, json);
}
