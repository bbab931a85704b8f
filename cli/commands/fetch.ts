import type { Command } from 'commander';

export function defineFetch(program: Command): void {
  program.command('fetch');
}
