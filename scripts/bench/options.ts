import { resolve } from 'node:path';
import { Command, InvalidArgumentError, Option } from 'commander';

export const SECTIONS = [
  'place',
  'add',
  'real',
  'commands',
  'sources',
  'worktrees',
  'share',
  'mounts',
  'transfer',
  'team',
  'stalls',
] as const;
export type SectionName = (typeof SECTIONS)[number];

export interface Options {
  only?: SectionName[];
  seed: string;
  corpus?: string[];
  peers?: string;
  newerNode?: string;
  baseline?: string;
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
    .option('--corpus <repository...>', 'also place and add from these clones', (path, paths: string[] = []) => [
      ...paths,
      parsePath(path),
    ])
    .option('--peers <dir>', 'keep the peers in this folder, so that only the first run installs them', parsePath)
    .option('--newer-node <program>', 'the Node for a peer that does not run on this one', parsePath)
    .option('--baseline <main.cjs>', "judge repeated requests against an earlier build's share", parsePath)
    .option('--rounds <n>', 'take exactly this many samples of each figure', parseRounds)
    .addOption(new Option('--write', 'put the results in docs/benchmarks.md').conflicts('only'))
    .parse()
    .opts<Options>();
}

/** npm runs scripts in the package's folder, and not where the path was typed. */
function parsePath(path: string): string {
  return resolve(process.env.INIT_CWD ?? '.', path);
}

function parseRounds(text: string): number {
  if (!/^[1-9]\d*$/.test(text)) throw new InvalidArgumentError('It must be a whole number, 1 or more.');
  return Number(text);
}
