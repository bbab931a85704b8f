import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { constants } from 'node:os';
import { dirname } from 'node:path';
import { createInterface } from 'node:readline';
import type { Readable } from 'node:stream';
import type { Context } from '../support/context.ts';
import type { Env } from '../support/env.ts';
import { ignoring, SkillmountError } from '../support/error.ts';
import { findProgram } from '../support/programs.ts';
import { run } from '../support/run.ts';
import { type Sandbox, sandboxArguments } from './arguments.ts';
import { exposedLinks, fixLinks } from './fixed-links.ts';

export interface Launch {
  command: string[];
  env: Env;
  onStart?: (pid: number) => void;
}

/** A terminal sends these to bubblewrap as well as to the command, and the command would die with it. */
const GROUP_SIGNALS = 'HUP,INT,QUIT,TERM,USR1,USR2';

export function findBubblewrap({ env }: Context): string {
  if (process.platform !== 'linux') {
    throw new SkillmountError(
      'unsupported',
      'exec needs the mount namespaces of Linux',
      'run the command in a container: skillmount container-args --help',
    );
  }
  const program = findProgram('bwrap', env);
  if (program) return program;
  throw new SkillmountError(
    'unsupported',
    'exec needs bubblewrap, and bwrap is not on PATH',
    'install the bubblewrap package',
  );
}

/** Runs a command in the sandbox, on this process's own stdio, and gives its exit code: 128 + n after signal n. */
export async function runSandboxed(context: Context, sandbox: Sandbox, launch: Launch): Promise<number> {
  const { env } = launch;
  const { signal } = context;
  const links = exposedLinks(sandbox);
  const fixed = [...sandbox.fixed, ...links.map(dirname).filter((folder) => folder !== '/')];
  const outer = [
    ...fixLinks(links),
    '/usr/bin/env',
    `--block-signal=${GROUP_SIGNALS}`,
    findBubblewrap(context),
    ...sandboxArguments({ ...sandbox, fixed }),
  ];
  const inner = ['--', '/usr/bin/env', `--default-signal=${GROUP_SIGNALS}`, '--'];
  // The sandbox is tried with an empty command first. In the real run, its errors would mix with the command's output.
  const probe = await run('/usr/bin/env', [...outer, ...inner, '/bin/sh', '-c', ':'], { env, signal });
  if (probe.status !== 0) throw refusal(probe.stderr.trim().split('\n')[0]);

  // env would take a name with `=` in it for a variable.
  const command = launch.command[0]?.includes('=')
    ? ['/bin/sh', '-c', 'exec "$@"', 'sh', ...launch.command]
    : launch.command;
  const child = spawn('/usr/bin/env', [...outer, '--json-status-fd', '3', ...inner, ...command], {
    env,
    stdio: ['inherit', 'inherit', 'inherit', 'pipe'],
  });
  const status: { 'child-pid'?: number; 'exit-code'?: number } = {};
  const stop = () => ignoring(['ESRCH'], () => status['child-pid'] && process.kill(status['child-pid']));
  createInterface(child.stdio[3] as Readable).on('line', (line) => {
    const report = JSON.parse(line);
    Object.assign(status, report);
    if (!report['child-pid']) return;
    if (signal?.aborted) stop();
    else launch.onStart?.(report['child-pid']);
  });
  signal?.addEventListener('abort', stop);
  const [, killer] = await once(child, 'close').finally(() => signal?.removeEventListener('abort', stop));
  signal?.throwIfAborted();
  // Bubblewrap reports an exit code only for a command that it started.
  if (status['exit-code'] !== undefined) return status['exit-code'];
  if (killer) return 128 + constants.signals[killer as NodeJS.Signals];
  throw refusal('bubblewrap failed');
}

function refusal(reason: string | undefined): SkillmountError {
  return new SkillmountError(
    'unsupported',
    `the command was not run, as the set cannot be made read-only for it: ${reason || 'bubblewrap failed'}`,
    /Can't (find source path|chdir)/.test(reason ?? '')
      ? "run it as the owner of that path: inside exec, not even root can enter another user's private folder"
      : 'exec needs user namespaces (on Ubuntu, an AppArmor profile for bwrap) and GNU env 8.31; or see: skillmount container-args --help',
  );
}
