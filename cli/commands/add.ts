import { type Added, add, listSource, type Offer, type OfferedSkill, SkillmountError } from '../../library/index.ts';
import { shellCommand } from '../../library/plumbing.ts';
import type { Command, Given } from '../command.ts';
import { short, summary, table } from '../output.ts';
import { noPlaceOption, placingTrial } from '../placing.ts';

interface Flags {
  skills?: string[];
  plugins?: string[];
  agents?: string[];
  list?: boolean;
  allowHooks?: boolean;
}

export function defineAdd(program: Command): void {
  program
    .command('add')
    .description('Pin skills from a source in the manifest and the lock')
    .usage('[options] <source>')
    .argument('[source]', 'owner/repo, a git or web URL, an archive, npm:<package>, or a path such as ./skills')
    .allowExcessArguments()
    .option('-s, --skill <name...>', 'the skills to take')
    .option('--all', 'take every skill that the source ships')
    .option('--plugin <name...>', 'take these Claude Code plugins whole, with their hooks and servers')
    .option('-a, --agent <id...>', 'add agents to the project (default: claude-code)')
    .option('--ref <ref>', 'a branch, a tag, a commit id or a range such as ^1.4 (default: the default branch)')
    .option('--path <dir>', 'look only in this folder of the source')
    .option('--as <name>', 'place the one chosen skill under this name')
    .option('--list', 'show the skills and plugins, and change nothing')
    .option('--minimum-age <duration>', "in place of the manifest's minimum_age; 0 takes the newest")
    .option('--allow-hooks', "accept a plugin's hooks and servers unasked; with --all, take skills that declare hooks")
    .option('--allow-invisible', 'accept text with invisible control characters')
    .addOption(noPlaceOption())
    .examples(
      'skillmount add anthropics/skills --skill pdf docx',
      'skillmount add obra/superpowers --all --ref main',
      'skillmount add obra/superpowers --plugin superpowers --agent claude-code codex',
      'skillmount add git@example.com:team/skills.git --skill review --as team-review',
      'skillmount add ./tools/skills --list',
    )
    .runs(
      placingTrial({
        async run(options: Given<Flags>, args): Promise<Added | Offer> {
          const request = { ...options, ...splitSource(args, options) };
          if (options.list) return listSource(request);
          const canAsk = options.interactive && !options.json;
          const pick = async (offered: OfferedSkill[]) =>
            (await import('../picker.ts')).pickSkills(offered, options.signal);
          const ask = async (plugin: string) => (await import('../picker.ts')).confirmPlugin(plugin, options.signal);
          const questions = canAsk ? { choose: pick, confirm: options.allowHooks ? undefined : ask } : {};
          return add({ ...request, ...questions });
        },
        describe: (result) => ('kept' in result ? describeAdded(result) : describeOffer(result)),
      }),
    );
}

/** A flag with a list takes every word after it, so in `add --skill pdf owner/repo` it has taken the source too. */
function splitSource([source, ...rest]: string[], flags: Flags): Flags & { source: string } {
  if (rest.length > 0)
    throw new SkillmountError(
      'usage',
      'add takes one source',
      `to name its skills, write: --skill ${shellCommand(rest)}`,
    );
  if (source !== undefined) return { source };
  for (const flag of ['skills', 'plugins', 'agents'] as const) {
    const [last = '', ...others] = flags[flag]?.toReversed() ?? [];
    if (others.length > 0 && /^\.|[/:]/.test(last)) return { source: last, [flag]: others.reverse() };
  }
  throw new SkillmountError('usage', 'add needs a source', 'for example: skillmount add anthropics/skills --skill pdf');
}

function describeAdded({ skills, kept, displaced, excludedIn }: Added): string[] {
  const rows = skills.map(({ name, source, ref, tag, commit, digest, plugin }) => [
    'pinned',
    plugin ? `${name} (plugin)` : name,
    source,
    tag ?? ref ?? '',
    short(commit ?? digest),
  ]);
  return [
    ...table(rows),
    ...displaced.map((name) => `removed ${name}, its earlier name`),
    ...(kept.length > 0
      ? [`pinned already, and moved only by skillmount update: ${summary(kept.map(({ name }) => name).join(', '))}`]
      : []),
    ...(skills.some(({ plugin }) => plugin)
      ? ['Claude Code loads a plugin only once you have trusted this folder, and started it at the root.']
      : []),
    ...excludedIn.map(describeExclusion),
  ];
}

export function describeExclusion(file: string): string {
  return `edited ${file}, so that a published package holds nothing that is placed; commit it too`;
}

function describeOffer({ skills, plugins }: Offer): string[] {
  const rows = skills.map(({ name, description, path, nested, unshipped }) => {
    const note = nested ? 'nested' : unshipped;
    return [name, `${note ? `(${note}: ${path}) ` : ''}${summary(description)}`];
  });
  if (plugins.length === 0) return table(rows);
  return [
    ...table(rows),
    ...(rows.length > 0 ? [''] : []),
    'Plugins, to take whole with --plugin <name>:',
    ...table(
      plugins.map(({ name, description }) => [name, summary(description)]),
      '  ',
    ),
  ];
}
