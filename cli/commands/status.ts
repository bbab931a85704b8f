import type { Command } from 'commander';

export function defineStatus(program: Command): void {
  program.command('status');
}
