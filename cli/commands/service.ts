import type { Command } from 'commander';

export function defineService(program: Command): void {
  program.command('service');
}
