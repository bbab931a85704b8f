import { addAbortSignal } from 'node:stream';
import { type FetchOptions, fetch, SkillmountError } from '../../library/index.ts';
import { count } from '../../library/plumbing.ts';
import type { Command, Given } from '../command.ts';

export function defineFetch(program: Command): void {
  program
    .command('fetch')
    .description('Put the pinned skills in the cache, without touching a worktree')
    .option('--base <ref>', 'the ref or commit to read the lock from')
    .option('--preview', 'read the working copy instead')
    .option('--lock <file>', 'read this lock file, or - for standard input; needs no repository')
    .option('--set <digest>', 'fetch this set from --from; needs no lock')
    .option(
      '--from <url>',
      'copy missing skills from this share, oci:// registry or file:// folder (default: $SKILLMOUNT_FROM)',
    )
    .option('--share-only', 'never contact a source; also SKILLMOUNT_SHARE_ONLY=1')
    .examples(
      'skillmount fetch',
      'skillmount fetch --lock .skillmount.lock.yaml',
      'skillmount fetch --from http://skills:4918 --set "$SET"',
    )
    .runs({
      run: (options: Given<FetchOptions>) => fetch(withPipedLock(options)),
      describe: ({ set, skills }) => [
        `${count(skills.length, 'skill')} in the cache, ${skills.filter(({ fetched }) => fetched).length} of them fetched now`,
        ...(set ? [`set ${set}`] : []),
      ],
    });
}

/** Turns `--lock -` into standard input. */
export function withPipedLock<T extends Given<FetchOptions>>(options: T): T {
  if (options.lock !== '-') return options;
  if (!process.stdin.isTTY) return { ...options, lock: addAbortSignal(options.signal, process.stdin) };
  throw new SkillmountError('usage', '--lock - reads standard input, which is a terminal', 'pipe the lock in');
}
