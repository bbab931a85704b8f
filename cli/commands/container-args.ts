import { containerArgs } from '../../library/index.ts';
import { shellCommand } from '../../library/plumbing.ts';
import type { Command } from '../command.ts';

export function defineContainerArgs(program: Command): void {
  program
    .command('container-args')
    .description('Print the Docker or Podman arguments that give a container this worktree and its skills')
    .option('--store', "bind the whole cache in place of this worktree's sets")
    .examples(
      'eval "docker run --rm -it $(skillmount container-args) my-agent"',
      'skillmount container-args --store --json',
    )
    .runs({
      run: containerArgs,
      describe: ({ args }) => [shellCommand(args)],
    });
}
