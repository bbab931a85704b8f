import type { Command } from 'commander';

export function defineExport(program: Command): void {
  program.command('export');
}
