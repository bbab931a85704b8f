import { list } from '../../library/index.ts';
import type { Command } from '../command.ts';
import { short, summary, table } from '../output.ts';

export function defineList(program: Command): void {
  program
    .command('list')
    .description('Show the skills that the working copy pins')
    .examples('skillmount list', "skillmount list --json | jq -r '.skills[].commit'")
    .runs({
      run: list,
      describe: ({ skills }) =>
        skills.length === 0
          ? ['No skills are pinned. Start with: skillmount add <source>']
          : table(
              skills.map(({ name, source, ref, tag, commit, digest, description, plugin, patch }) => [
                `${name}${plugin ? ' (plugin)' : ''}${patch ? ' (patched)' : ''}`,
                source,
                tag ?? ref ?? '',
                short(commit ?? digest),
                summary(description ?? '(not fetched yet)', 60),
              ]),
            ),
    });
}
