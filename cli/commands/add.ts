import type { Command } from 'commander';
import type { Added, Offer, OfferedSkill } from '../../library/index.ts';
import { add, listSource, SkillmountError } from '../../library/index.ts';
import { shellCommand } from '../../library/plumbing.ts';
import type { Given } from '../action.ts';
import { action, examples } from '../action.ts';
import { short, summary, table } from '../output.ts';

interface Flags {
  skill?: string[];
  list?: boolean;
}

export function defineAdd(program: Command): void {
  program
    .command('add')
    .description('Pin skills from a source in the manifest and the lock')
    .usage('[options] <source>')
    .argument('[source]', 'owner/repo, a git URL, a URL from the browser, or a path such as ./skills')
    .allowExcessArguments()
    .option('-s, --skill <name...>', 'the skills to take')
    .option('--all', 'take every skill')
    .option('--ref <ref>', 'a branch, a tag or a full commit id (default: the default branch)')
    .option('--path <dir>', 'look only in this folder of the source')
    .option('--as <name>', 'place the one chosen skill under this name')
    .option('--list', 'show the skills, and change nothing')
    .option('--allow-invisible', 'accept text with invisible control characters')
    .addHelpText(
      'after',
      examples(
        'skillmount add anthropics/skills --skill pdf docx',
        'skillmount add obra/superpowers --all --ref main',
        'skillmount add git@example.com:team/skills.git --skill review --as team-review',
        'skillmount add ./tools/skills --list',
      ),
    )
    .action(
      action({
        async run(options: Given<Flags>, args): Promise<Added | Offer> {
          const { source, skills } = splitSource(args, options);
          if (options.list) return listSource({ ...options, source });
          const pick = async (offered: OfferedSkill[]) =>
            (await import('../picker.ts')).pickSkills(offered, options.signal);
          return add({ ...options, source, skills, choose: options.interactive && !options.json ? pick : undefined });
        },
        describe: (result) => ('kept' in result ? describeAdded(result) : describeOffer(result)),
      }),
    );
}

/** `--skill` takes every word after it, so in `add --skill pdf owner/repo` it has taken the source too. */
function splitSource([source, ...rest]: string[], { skill = [] }: Flags): { source: string; skills: string[] } {
  if (rest.length > 0)
    throw new SkillmountError(
      'usage',
      'add takes one source',
      `to name its skills, write: --skill ${shellCommand(rest)}`,
    );
  if (source !== undefined) return { source, skills: skill };
  const last = skill.at(-1);
  if (last && skill.length > 1 && /^\.|[/:]/.test(last)) return { source: last, skills: skill.slice(0, -1) };
  throw new SkillmountError('usage', 'add needs a source', 'for example: skillmount add anthropics/skills --skill pdf');
}

function describeAdded({ skills, kept, displaced, excludedIn }: Added): string[] {
  const rows = skills.map(({ name, source, ref, commit, digest }) => [
    'pinned',
    name,
    source,
    ref ?? '',
    short(commit ?? digest),
  ]);
  return [
    ...table(rows),
    ...displaced.map((name) => `removed ${name}, its earlier name`),
    ...(kept.length > 0
      ? [`pinned already, and moved only by skillmount update: ${summary(kept.map(({ name }) => name).join(', '))}`]
      : []),
    ...excludedIn.map(describeExclusion),
    ...(skills.length > 0 ? ['Commit the manifest and the lock, then run: skillmount place'] : []),
  ];
}

export function describeExclusion(file: string): string {
  return `edited ${file}, so that a published package holds nothing that is placed; commit it too`;
}

function describeOffer({ skills }: Offer): string[] {
  return table(
    skills.map(({ name, description, path, nested }) => [
      name,
      `${nested ? `(nested: ${path}) ` : ''}${summary(description)}`,
    ]),
  );
}
