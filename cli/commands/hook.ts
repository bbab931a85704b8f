import type { Command } from 'commander';
import { installHook, runHook, uninstallHook } from '../../library/index.ts';
import { action, examples } from '../action.ts';
import { placingDefaults } from '../placing.ts';
import { defineSession } from './hook-session.ts';

export function defineHook(program: Command): void {
  const hook = program
    .command('hook')
    .description('Have git place a worktree whenever it moves it')
    .addHelpText('after', examples('skillmount hook install', 'skillmount hook uninstall'));

  hook
    .command('install')
    .description('Place now, and after each checkout, new worktree, pull, merge, rebase and commit of the pins')
    .action(
      action({
        run: (options) => installHook({ ...options, ...placingDefaults() }),
        describe: ({ hook }) => [
          `Installed (${hook}). git now places the skills after a checkout, pull, merge, rebase or commit.`,
        ],
      }),
    );
  hook
    .command('uninstall')
    .description('Take the hooks out again')
    .action(
      action({
        run: uninstallHook,
        describe: () => ['Removed the git hooks. The skills stay placed.'],
      }),
    );
  hook
    .command('run', { hidden: true })
    .option('--added', 'the worktree is new')
    .action(action({ run: (options) => runHook({ ...options, ...placingDefaults() }) }));
  defineSession(hook);
}
