import { Command, InvalidArgumentError, Option } from 'commander';
import { IS_OLD_NODE } from './lab.ts';

export const SECTIONS = [
  'place',
  'add',
  'commands',
  'library',
  'stalls',
  'worktrees',
  'share',
  'mounts',
  'transfer',
] as const;
export type SectionName = (typeof SECTIONS)[number];

export interface Options {
  only?: SectionName[];
  seed: string;
  corpus?: string;
  rounds?: number;
  write?: boolean;
}

/** What `main.ts` hands to `run.ts`. */
export interface Plan extends Options {
  scratch: string;
  /** Why this run has no namespaces of its own, if it has none. It then runs no peer. */
  noIsolation?: string;
}

export function parseOptions(): Options {
  return new Command('npm run bench --')
    .description('Time skillmount beside its peers. docs/benchmarks.md gives the method.')
    .addOption(new Option('--only <section...>', 'run these sections alone').choices(SECTIONS))
    .option('--seed <text>', 'what the corpus is generated from', '1')
    .option('--corpus <dir>', 'use the git repositories in this folder instead')
    .option('--rounds <n>', 'take exactly this many samples of each figure', parseRounds)
    .addOption(new Option('--write', 'put the results in docs/benchmarks.md').conflicts(IS_OLD_NODE ? [] : 'only'))
    .parse()
    .opts<Options>();
}

function parseRounds(text: string): number {
  if (!/^[1-9]\d*$/.test(text)) throw new InvalidArgumentError('It must be a whole number, 1 or more.');
  return Number(text);
}
