import type { Command } from 'commander';

export function defineExec(program: Command): void {
  program.command('exec');
}
