import type { Command } from 'commander';

export function defineList(program: Command): void {
  program.command('list');
}
