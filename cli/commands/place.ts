import type { Command } from 'commander';

export function definePlace(program: Command): void {
  program.command('place');
}
