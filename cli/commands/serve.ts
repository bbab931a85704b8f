import type { Command } from 'commander';

export function defineServe(program: Command): void {
  program.command('serve');
}
