import type { Command } from 'commander';

export function defineUpdate(program: Command): void {
  program.command('update');
}
