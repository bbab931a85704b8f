import type { Command } from 'commander';
import type { PlacedSkill, Problem, Status } from '../../library/index.ts';
import { status } from '../../library/index.ts';
import { shellCommand } from '../../library/plumbing.ts';
import { action, examples } from '../action.ts';
import { describeBase, short, table } from '../output.ts';

export function defineStatus(program: Command): void {
  program
    .command('status')
    .description('Show what is placed here, and exit 1 unless all of it is intact')
    .addHelpText('after', examples('skillmount status', 'skillmount status || skillmount place'))
    .action(
      action({
        run: status,
        describe: (status) => [
          ...(status.placed ? describePlaced(status) : []),
          ...status.problems.flatMap(({ message, hint }) => [`problem: ${message}`, `  hint: ${hint}`]),
        ],
        failed: ({ ok }) => !ok,
      }),
    );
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
  const facts = [
    ['base', preview ? 'the working copy (--preview)' : base ? describeBase(base) : 'none'],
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
    baseMoved && describeMove(baseMoved, base?.ref),
    status.layersChanged && 'note: the layers have changed since they were placed; run: skillmount place',
    status.lockDiffers &&
      "note: the working copy's lock differs from the placed one; skillmount place --preview tries it",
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
      ? [skill.source, skill.commit && `${skill.ref} at ${short(skill.commit)}`]
      : [`layer ${skill.layer}`, skill.shadows.length > 0 && `shadows ${skill.shadows.join(', ')}`];
  return [skill.name, origin.filter(Boolean).join(', ')];
}
