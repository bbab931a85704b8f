// What both actions need from the runner: their inputs, a scratch clone, and the command that was built beside them.
import { randomUUID } from 'node:crypto';
import { mkdirSync, mkdtempSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { type Context, withContext } from '../support/context.ts';
import type { Env } from '../support/env.ts';
import { recoverable, SkillmountError } from '../support/error.ts';
import { removeTree } from '../support/files.ts';
import { git } from '../support/git.ts';
import { type RunResult, run } from '../support/run.ts';

const COMMAND = fileURLToPath(new URL('../dist/cli/main.cjs', import.meta.url));

export interface Job {
  context: Context;
  /** Removed when the action ends. */
  scratch: string;
  /** A repository in `scratch`, empty at first. The workflow's own checkout is never read. */
  clone: string;
  /** Runs git in the clone with the action's token, which is stored nowhere. Gives what it printed. */
  git(...args: string[]): Promise<string>;
}

export async function runAction(action: (job: Job) => Promise<string>): Promise<void> {
  // The log will quote names from a lock, which the runner must not take for workflow commands.
  const resume = randomUUID();
  console.log(`::stop-commands::${resume}`);
  const scratch = mkdtempSync(join(process.env.RUNNER_TEMP ?? tmpdir(), 'skillmount-'));
  const clone = join(scratch, 'clone');
  try {
    mkdirSync(clone);
    await withContext({ cwd: clone }, async (context) => {
      const env = gitLogin(variable('INPUT_TOKEN'));
      const inClone = async (...args: string[]) => (await git(context, args, { env })).stdout.toString().trim();
      await inClone('init', '--quiet');
      await inClone('remote', 'add', 'origin', `${variable('GITHUB_SERVER_URL')}/${variable('GITHUB_REPOSITORY')}.git`);
      console.log(await action({ context, scratch, clone, git: inClone }));
    });
  } catch (cause) {
    const { message, hint } = recoverable(cause);
    console.log(`error: ${message}\nhint: ${hint}`);
    process.exitCode = 1;
  } finally {
    removeTree(scratch);
    console.log(`::${resume}::`);
  }
}

export function variable(name: string): string {
  const value = process.env[name];
  if (value) return value;
  throw new SkillmountError('usage', `${name} is not set`, 'run this as a step of a GitHub Actions workflow');
}

/** The variables that make git send `token` to this GitHub server, and to no other. */
export function gitLogin(token: string | undefined): Env {
  if (!token) return {};
  return {
    GIT_CONFIG_COUNT: '1',
    GIT_CONFIG_KEY_0: `http.${variable('GITHUB_SERVER_URL')}/.extraHeader`,
    GIT_CONFIG_VALUE_0: `Authorization: Basic ${Buffer.from(`x-access-token:${token}`).toString('base64')}`,
  };
}

/** Runs the command in the clone, with exactly this environment. Its warnings and errors go to the log. */
export async function skillmount({ clone }: Job, args: string[], env: Env): Promise<RunResult> {
  const result = await run(process.execPath, [COMMAND, ...args], { cwd: clone, env });
  process.stdout.write(result.stderr);
  return result;
}
