import type { Context } from './context.ts';
import type { Env } from './env.ts';
import { SkillmountError } from './error.ts';
import { type RunOptions, type RunResult, run } from './run.ts';
import { shellCommand } from './text.ts';

/** Variables that tie git to one repository. A hook inherits them, and they would outrank the folder that we name. */
const REPOSITORY_VARIABLES =
  /^GIT_(DIR|COMMON_DIR|(IMPLICIT_)?WORK_TREE|INDEX_FILE|PREFIX|NAMESPACE|CONFIG|OBJECT_DIRECTORY|ALTERNATE_OBJECT_DIRECTORIES|QUARANTINE_PATH|(SHALLOW|GRAFT)_FILE|\w+_PATHSPECS)$/;

/** How git says that it has run out of space. Two of its messages give no cause. */
export const DISK_FULL =
  /No space left on device|Out of diskspace|Disk quota|write .* promisor file|failed to write new configuration file/;

export interface GitOptions extends Omit<RunOptions, 'env' | 'signal'> {
  /** Added to the context's environment. */
  env?: Env;
  /** Exit codes besides 0 that the caller handles. */
  accept?: number[] | 'any';
}

const environments = new WeakMap<Context, Env>();

/** The one function that runs git. */
export async function git(context: Context, args: string[], options: GitOptions = {}): Promise<RunResult> {
  const { accept = [], cwd = context.cwd } = options;
  const env = { ...environmentOf(context), ...options.env };
  const started = Date.now();
  context.trace(`git ${shellCommand(args)} (in ${cwd})`);
  const result = await run('git', args, { ...options, cwd, env, signal: context.signal });
  context.trace(`git exited ${result.status} after ${Date.now() - started} ms`);
  if (result.status === 0 || accept === 'any' || accept.includes(result.status)) return result;
  throw gitFailure(result, cwd);
}

export function gitFailure(result: RunResult, cwd: string): SkillmountError {
  return new SkillmountError(
    'git',
    `git failed in ${cwd}: ${gitMessage(result)}`,
    `${DISK_FULL.test(result.stderr) ? 'free some space' : 'mend what git reports'}, then run the command again`,
  );
}

/** What git said, on one line, without its progress and advice. */
export function gitMessage({ stderr, status }: RunResult): string {
  const noise =
    /^(hint:|warning:|Cloning into|Please make sure|and the repository exists|(remote: )?(\w+ (objects|deltas):|Total \d))/;
  const lines = stderr.split(/[\r\n]+/).map((line) => line.trim());
  const said = lines
    .filter((line) => line && !noise.test(line))
    .map((line) => line.replace(/^(fatal|error): |\.$/g, ''));
  return said.slice(-4).join('; ') || `exit code ${status}`;
}

function environmentOf(context: Context): Env {
  const env = environments.get(context) ?? {
    ...Object.fromEntries(Object.entries(context.env).filter(([name]) => !REPOSITORY_VARIABLES.test(name))),
    // Messages are matched in English. A replace ref would let one commit stand in for the base.
    LC_ALL: 'C',
    GIT_NO_REPLACE_OBJECTS: '1',
  };
  environments.set(context, env);
  return env;
}
