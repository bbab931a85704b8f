import type { Command } from 'commander';
import { fetch } from '../../library/index.ts';
import { count } from '../../library/plumbing.ts';
import { action, examples } from '../action.ts';

export function defineFetch(program: Command): void {
  program
    .command('fetch')
    .description('Put the pinned skills in the cache, without touching a worktree')
    .option('--base <ref>', 'the ref or commit to read the lock from')
    .option('--preview', 'read the working copy instead')
    .option('--lock <file>', 'read this lock file; needs no repository')
    .option('--set <digest>', 'fetch this set from the share; needs no lock')
    .option('--from <url>', 'copy missing skills from this share (default: $SKILLMOUNT_FROM)')
    .addHelpText(
      'after',
      examples(
        'skillmount fetch',
        'skillmount fetch --lock .skillmount.lock.yaml',
        'skillmount fetch --from http://skills:4918 --set "$SET"',
      ),
    )
    .action(
      action({
        run: fetch,
        describe: ({ set, skills }) => [
          `${count(skills.length, 'skill')} in the cache, ${skills.filter(({ fetched }) => fetched).length} of them fetched now`,
          ...(set ? [`set ${set}`] : []),
        ],
      }),
    );
}
