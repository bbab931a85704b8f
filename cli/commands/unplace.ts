import type { Command } from 'commander';

export function defineUnplace(program: Command): void {
  program.command('unplace');
}
