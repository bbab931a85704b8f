import type { Command } from 'commander';

export function defineVerify(program: Command): void {
  program.command('verify');
}
