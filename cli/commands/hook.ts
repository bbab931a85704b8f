import { installHook, runHook, uninstallHook } from '../../library/index.ts';
import type { Command } from '../command.ts';
import { defineSession } from './hook-session.ts';

export function defineHook(program: Command): void {
  const hook = program
    .command('hook')
    .description('Have git place a worktree whenever it moves it')
    .examples('skillmount hook install', 'skillmount hook uninstall');

  hook
    .command('install')
    .description('Place now, and after each checkout, new worktree, pull, merge, rebase and commit of the pins')
    .runs({
      run: installHook,
      describe: ({ hook }) => [
        `Installed (${hook}). git now places the skills after a checkout, pull, merge, rebase or commit.`,
      ],
    });
  hook
    .command('uninstall')
    .description('Take the hooks out again')
    .runs({
      run: uninstallHook,
      describe: () => ['Removed the git hooks. The skills stay placed.'],
    });
  hook.command('run', { hidden: true }).option('--added', 'the worktree is new').runs({ run: runHook });
  defineSession(hook);
}
