// Starting a program that outlives this command.

import { spawn } from 'node:child_process';
import { closeSync, openSync, readFileSync } from 'node:fs';
import type { Context } from '../../support/context.ts';
import type { Env } from '../../support/env.ts';
import { SkillmountError } from '../../support/error.ts';
import { unlinkIfExists } from '../../support/files.ts';
import { inHome } from '../../support/paths.ts';
import { waitUntil } from '../../support/wait.ts';

export interface Launch {
  /** For messages, and for its log: `<home>/<name>.log`. */
  name: 'serve' | 'rclone' | 'mount_webdav';
  command: readonly string[];
  env: Env;
  /** An open file to pass as its descriptor 3. */
  descriptor?: number;
  /** What the exit codes of a program that prints nothing mean. */
  exitCodes?: Record<number, string>;
  hint: string;
  isReady(pid: number | undefined): boolean | Promise<boolean>;
}

/** Starts a program in a session of its own, and gives its pid once it is ready. One that never is gets stopped. */
export async function launch(context: Context, options: Launch): Promise<number | undefined> {
  const { name, command, env, descriptor = 'ignore', hint } = options;
  const log = inHome(context.home, `${name}Log`);
  unlinkIfExists(log);
  const output = openSync(log, 'wx', 0o600);
  const [program = '', ...args] = command;
  const child = spawn(program, args, { cwd: '/', env, detached: true, stdio: ['ignore', output, output, descriptor] });
  closeSync(output);
  let ended: string | undefined;
  child.on('error', (error) => {
    ended = error.message;
  });
  child.on('exit', (code, signal) => {
    // Success may mean that it has forked into the background.
    if (code !== 0) ended = options.exitCodes?.[code ?? -1] ?? signal ?? `exit code ${code}`;
  });
  try {
    const settled = await waitUntil(context, async () => ended !== undefined || (await options.isReady(child.pid)));
    if (settled && ended === undefined) return child.pid;
    const cause = lastLines(log) ?? ended ?? `not ready after ${context.timeout / 1000} s`;
    throw new SkillmountError('mount', `${name} failed: ${cause}`, hint);
  } catch (error) {
    child.kill();
    throw error;
  } finally {
    child.unref();
  }
}

function lastLines(log: string): string | undefined {
  const lines = readFileSync(log, 'utf8').split('\n');
  const said = lines.filter((line) => line && !line.startsWith('hint: '));
  return said.slice(-2).join(' ').replace('error: ', '') || undefined;
}
