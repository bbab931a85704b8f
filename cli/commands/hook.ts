import type { Command } from 'commander';
import { action, type Call, examples, selfCommand } from '../action.ts';

export function defineHook(program: Command): void {
  const hook = program
    .command('hook')
    .description('Make git worktree add and checkouts place by themselves')
    .addHelpText('after', examples('skillmount hook install', 'skillmount hook uninstall'));
  const library = () => import('../../placer/hook.ts');

  hook
    .command('install')
    .description("Add a few lines to this repository's post-checkout hook")
    .action(
      action({
        run: async ({ options }: Call<object>) => (await library()).installHook({ ...options, command: selfCommand() }),
        describe: ({ hook }) => [`installed in ${hook}`],
      }),
    );
  hook
    .command('uninstall')
    .description('Take them out again')
    .action(
      action({
        run: async ({ options }: Call<object>) => (await library()).uninstallHook(options),
        describe: () => ['Checkouts no longer place.'],
      }),
    );
  hook
    .command('run', { hidden: true })
    .action(action({ run: async ({ options }: Call<object>) => (await library()).runHook(options) }));
}
