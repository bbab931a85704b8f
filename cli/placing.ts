// What the commands that place have in common.
import { Option } from 'commander';
import type { Placement, Problem, Tried, WorktreeFailure } from '../library/index.ts';
import { count } from '../library/plumbing.ts';
import { type Action, selfCommand } from './command.ts';
import { describeBase, printError } from './output.ts';

/** The options in which the command's defaults differ from the library's. */
export function placingDefaults() {
  return { command: selfCommand(), followByDefault: true };
}

export function noPlaceOption(): Option {
  return new Option('--no-place', 'change the manifest and the lock, and place nothing');
}

/** Has an action that edits the pins place its result too, as a trial. */
export function placingTrial<Flags, Result extends object>({
  run,
  describe,
  failed,
}: Action<Flags, Result>): Action<Flags, Result & Tried> {
  let json = false;
  return {
    run(options, args) {
      json = options.json;
      return run({ ...options, ...placingDefaults() }, args);
    },
    describe: (result) => [...(describe?.(result) ?? []), ...describeTrial(result)],
    failed(result) {
      const { notPlaced, placement } = result;
      if (notPlaced) {
        const message = `the manifest and the lock are saved, but nothing was placed: ${notPlaced.message}`;
        printError({ ...notPlaced, message, hint: `${notPlaced.hint}\nthen run: skillmount place --preview` }, json);
      }
      return Boolean(notPlaced || placement?.problems.length || failed?.(result));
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
