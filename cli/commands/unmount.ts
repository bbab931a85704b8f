import type { Command } from 'commander';

export function defineUnmount(program: Command): void {
  program.command('unmount');
}
