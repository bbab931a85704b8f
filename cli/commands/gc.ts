import { type Collected, gc } from '../../library/index.ts';
import { count, formatBytes } from '../../library/plumbing.ts';
import type { Command } from '../command.ts';

export function defineGc(program: Command): void {
  program
    .command('gc')
    .description('Remove from the cache what no worktree links to and nobody has used lately')
    .option('--dry-run', 'say what would go, and remove nothing')
    .option('--older-than <duration>', 'keep what was placed, fetched or served within this long (default: 30d)')
    .option('--max-size <size>', 'in place of the 30 days, remove the least recently used until the rest fits')
    .examples('skillmount gc --dry-run', 'skillmount gc --older-than 12h', 'skillmount gc --max-size 5G')
    .runs({ run: gc, describe });
}

function describe({ dryRun, sets, skills, worktrees, copies, bytes }: Collected): string[] {
  const [forgot, removed, freed] = dryRun ? ['would forget', 'would remove', 'free'] : ['forgot', 'removed', 'freed'];
  return [
    ...worktrees.map((root) => `${forgot} the removed worktree ${root}`),
    ...copies.map((path) => `${removed} the unedited copy ${path}`),
    `${removed} ${count(sets.length, 'set')} and ${count(skills.length, 'skill')}, and ${freed} ${formatBytes(bytes)}`,
  ];
}
