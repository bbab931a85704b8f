import type { Command } from 'commander';

export function defineAdd(program: Command): void {
  program.command('add');
}
