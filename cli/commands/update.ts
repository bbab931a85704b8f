import type { Command } from 'commander';
import { type PinnedSkill, type SkillChange, type Update, update } from '../../library/index.ts';
import { action, examples } from '../action.ts';
import { short } from '../output.ts';

const MOST_LISTED = 5;

export function defineUpdate(program: Command): void {
  program
    .command('update')
    .description('Move pins to the tips of their refs, and say what changed')
    .argument('[name...]', 'the skills to move (default: all)')
    .option('--dry-run', 'print the diff and change nothing; exit 1 if a pin would move')
    .option('--allow-invisible', 'accept text with invisible control characters')
    .addHelpText('after', examples('skillmount update --dry-run', 'skillmount update pdf'))
    .action(
      action({
        run: (options, names) => update({ ...options, names }),
        describe,
        failed: ({ dryRun, changes }) => dryRun && changes.length > 0,
      }),
    );
}

function describe({ changes, gone, available }: Update): string[] {
  // A line for each of hundreds of unchanged skills would bury the changes that need a review.
  const plain = changes.filter(isCommitOnly);
  const counted = new Set(plain.length > MOST_LISTED ? plain : []);
  return [
    ...(changes.length > 0
      ? changes.filter((change) => !counted.has(change)).flatMap(describeChange)
      : ['No pin moves.']),
    ...(counted.size > 0 ? [`${counted.size} pins move to a new commit with the same content`] : []),
    ...gone.map(
      ({ name, source }) => `${name} is gone from ${source}, and keeps its pin; to drop it: skillmount remove ${name}`,
    ),
    ...available.map(({ name, source, command }) => `${name} is new in ${source}; to take it: ${command}`),
  ];
}

function isCommitOnly({ from, to }: SkillChange): boolean {
  return !!from && !!to && (['digest', 'source', 'path', 'renamedFrom'] as const).every((key) => from[key] === to[key]);
}

function describeChange({ name, from, to, files, diff }: SkillChange): string[] {
  const version = ({ commit, digest }: PinnedSkill) => short(commit ?? digest);
  if (!to) return [`${name}: removed, as the manifest no longer selects it`];
  const notes = [
    from && from.path !== to.path && `moved from ${from.path} to ${to.path}`,
    from && from.renamedFrom !== to.renamedFrom && `now called ${to.renamedFrom ?? name} upstream`,
    files?.length === 0 && 'same content',
    !files && 'the old content cannot be had',
  ];
  return [
    `${name}: ${from ? version(from) : 'new'} -> ${version(to)}${notes.map((note) => (note ? `, ${note}` : '')).join('')}`,
    ...(files ?? []).map(
      ({ path, change, newExecutable }) => `  ${change.padEnd(8)}  ${path}${newExecutable ? '  (new executable)' : ''}`,
    ),
    ...(diff?.trimEnd().split(/\r?\n/) ?? []),
  ];
}
