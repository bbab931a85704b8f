import type { Command } from 'commander';

export function defineRemove(program: Command): void {
  program.command('remove');
}
