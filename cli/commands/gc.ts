import type { Command } from 'commander';

export function defineGc(program: Command): void {
  program.command('gc');
}
