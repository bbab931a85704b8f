import type { Command } from 'commander';

export function defineHook(program: Command): void {
  program.command('hook');
}
