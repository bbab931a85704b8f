import type { Command } from 'commander';

export function defineMount(program: Command): void {
  program.command('mount');
}
