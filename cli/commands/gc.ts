import type { Command } from 'commander';
import { count, formatBytes } from '../../support/text.ts';
import { action, type Call, examples } from '../action.ts';

interface Flags {
  dryRun?: boolean;
  olderThan?: string;
}

export function defineGc(program: Command): void {
  program
    .command('gc')
    .description('Remove from the cache what no worktree links to and nobody has used lately')
    .option('--dry-run', 'say what would go, and remove nothing')
    .option('--older-than <duration>', 'keep what was placed, fetched or served within this long (default: 30d)')
    .addHelpText('after', examples('skillmount gc --dry-run', 'skillmount gc --older-than 12h'))
    .action(
      action({
        async run({ flags, options }: Call<Flags>) {
          const { gc } = await import('../../library/gc.ts');
          return gc({ ...options, ...flags });
        },
        describe({ dryRun, sets, skills, worktrees, bytes }) {
          const [forgot, removed, freed] = dryRun
            ? ['would forget', 'would remove', 'free']
            : ['forgot', 'removed', 'freed'];
          return [
            ...worktrees.map((root) => `${forgot} the removed worktree ${root}`),
            `${removed} ${count(sets.length, 'set')} and ${count(skills.length, 'skill')}, and ${freed} ${formatBytes(bytes)}`,
          ];
        },
      }),
    );
}
