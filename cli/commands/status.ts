import { type PlacedSkill, type Problem, type Status, type Statuses, status, statusAll } from '../../library/index.ts';
import { shellCommand } from '../../library/plumbing.ts';
import type { Command, Given } from '../command.ts';
import { describeBase, short, table } from '../output.ts';
import { describeProblems, headline } from '../placing.ts';

export function defineStatus(program: Command): void {
  program
    .command('status')
    .description('Show what is placed here, and exit 1 unless an agent gets just what the base pins, or a trial')
    .option('--all', 'check every worktree of the repository')
    .examples('skillmount status', 'skillmount status --all', 'skillmount status || skillmount place')
    .runs({
      run: (options: Given<{ all?: boolean }>): Promise<Status | Statuses> =>
        options.all ? statusAll(options) : status(options),
      describe: (result) =>
        'worktrees' in result
          ? describeAll(result)
          : [...(result.placed ? describePlaced(result) : []), ...describeProblems(result.problems)],
      failed: ({ ok }) => !ok,
    });
}

function describeAll({ worktrees }: Statuses): string[] {
  if (worktrees.length === 0) return ['No worktree of this repository is placed.'];
  return worktrees.flatMap((status) => [
    `${status.worktree}: ${headline(status)}`,
    ...describeProblems(status.problems).map((line) => `  ${line}`),
  ]);
}

function describePlaced(status: Status): string[] {
  const { base, preview, set, attachment, remembered, baseMoved, problems } = status;
  const state = (check: Problem['check']) => (problems.some((problem) => problem.check === check) ? 'BROKEN' : 'ok');
  const flags = Object.entries({
    '--base': remembered.base,
    '--agent': remembered.agents,
    '--skills-from': remembered.skillsFrom,
  });
  const remembers = flags.flatMap(([flag, values]) => (values ? [flag, values].flat() : []));
  const share =
    attachment.method === 'none'
      ? 'not mounted; links read the cache directly'
      : `${attachment.method} mount of ${attachment.url ?? 'the cache'} at ${attachment.mountPoint}`;
  // Once a trial is over, the base counts again, although the worktree was not placed from it.
  const counting = preview ? baseMoved : base;
  const facts = [
    ['base', counting ? describeBase(counting) : preview ? 'none: this is a trial' : 'none'],
    ['follows', status.follow ? "yes, at an agent's start" : 'no'],
    ...(remembers.length > 0 ? [['remembers', shellCommand(remembers)]] : []),
    ['set', set ?? 'empty'],
    ['share', share],
    [
      'link',
      `${state('link')}  ${status.links.length > 3 ? `${status.links.length} links` : status.links.map(({ path }) => path).join(', ')}`,
    ],
    ['content', attachment.problem ? 'not checked' : state('content')],
    ['hiding', state('hiding')],
    ['grant', status.grant ? `${state('grant')}  ${status.grant}` : 'none'],
  ];
  const notes = [
    status.lostBase && `note: the base ${status.lostBase} does not exist`,
    baseMoved && !preview && describeMove(baseMoved, base?.ref),
    preview && !counting && 'note: the trial ends when the base has its lock, or at: skillmount place',
    preview && counting && state('base') === 'ok' && `note: the trial is over, and ${counting.ref} pins these skills`,
    status.layersChanged && 'note: the layers have changed since they were placed; run: skillmount place',
    status.lockDiffers &&
      "note: the working copy's lock differs from the placed one; skillmount place --preview tries it",
    status.links.some(({ target }) => set && target.endsWith(set.slice(-64))) &&
      'To add a skill of your own to the linked folder, first run: skillmount place --each',
  ];
  return [
    ...table(facts),
    'skills',
    ...table(status.skills.map(describeSkill), '  '),
    ...notes.flatMap((note) => note || []),
  ];
}

function describeMove(now: NonNullable<Status['baseMoved']>, placedRef: string | undefined): string {
  const move =
    now.ref === placedRef ? `${now.ref} has moved on to ${short(now.commit)}` : `the base is now ${describeBase(now)}`;
  return `note: ${move}, ${now.lockChanged ? 'with another lock; run: skillmount place' : 'with the same lock'}`;
}

function describeSkill(skill: PlacedSkill): string[] {
  const origin =
    skill.origin === 'lock'
      ? [
          skill.source,
          skill.commit && `${skill.ref} at ${short(skill.commit)}`,
          skill.patch && `patched by ${skill.patch.path}`,
        ]
      : [`layer ${skill.layer}`, skill.shadows.length > 0 && `shadows ${skill.shadows.join(', ')}`];
  return [skill.name, origin.filter(Boolean).join(', ')];
}
