import type { Command } from 'commander';

export function defineImport(program: Command): void {
  program.command('import');
}
