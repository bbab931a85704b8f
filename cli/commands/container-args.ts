import type { Command } from 'commander';

export function defineContainerArgs(program: Command): void {
  program.command('container-args');
}
