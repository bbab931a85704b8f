import type { Command } from 'commander';

export function defineFind(program: Command): void {
  program.command('find');
}
