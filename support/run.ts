import { type ChildProcess, spawn, spawnSync } from 'node:child_process';
import { join } from 'node:path';
import type { Readable } from 'node:stream';
import type { Env } from './env.ts';
import { hasCode, ignoring, SkillmountError } from './error.ts';
import { isWindows } from './platform.ts';

export interface RunOptions {
  cwd?: string;
  env: Env;
  signal?: AbortSignal;
  input?: string;
  /** Takes standard output as it arrives, in place of collecting it. If it throws, the program is stopped. */
  consume?: (stdout: Readable) => Promise<void>;
  onStderr?: (text: string) => void;
  /** Called ten times a second while the program runs, and at its end. If it throws, the program is stopped. */
  check?: () => void;
  /** Stop the program after this many milliseconds without output. */
  idleTimeout?: number;
  /** Give it a session of its own: it has no terminal to prompt on, and a signal to our group does not reach it. */
  detached?: boolean;
}

export interface RunResult {
  /** The exit code, or -1 after a signal. */
  status: number;
  stdout: Buffer;
  stderr: string;
  timedOut: boolean;
}

/** Runs a program to its end, without a shell. A failing exit code is the caller's to judge. */
export async function run(program: string, args: readonly string[], options: RunOptions): Promise<RunResult> {
  const { cwd, env, signal, input, consume, check, idleTimeout } = options;
  // Windows has no sessions. There, each helper of a detached program would open a console window.
  const detached = options.detached && !isWindows;
  signal?.throwIfAborted();
  const stdin = input === undefined ? 'ignore' : 'pipe';
  const child = spawn(program, args, { cwd, env, detached, windowsHide: true, stdio: [stdin, 'pipe', 'pipe'] });
  const stop = () => {
    kill(child, detached, env);
    // A grandchild may hold the pipes open.
    child.stdout?.destroy();
    child.stderr?.destroy();
  };

  const chunks: Buffer[] = [];
  let stderr = '';
  let timedOut = false;
  const onIdle = () => {
    timedOut = true;
    stop();
  };
  const timer = idleTimeout ? setTimeout(onIdle, idleTimeout) : undefined;
  signal?.addEventListener('abort', stop);
  // A program that ends without reading its input says why through its exit code.
  child.stdin?.on('error', () => {}).end(input);
  child.stderr?.setEncoding('utf8').on('data', (text: string) => {
    timer?.refresh();
    stderr = (stderr + text).slice(-65_536);
    options.onStderr?.(text);
  });
  if (!consume) {
    child.stdout?.on('data', (chunk: Buffer) => {
      timer?.refresh();
      chunks.push(chunk);
    });
  }

  let refusal: unknown;
  const poll = () => {
    try {
      check?.();
    } catch (error) {
      refusal ??= error;
      stop();
    }
  };
  const poller = check && setInterval(poll, 100);

  try {
    const closed = new Promise<number | null>((resolve, reject) => child.on('close', resolve).on('error', reject));
    const [status] = await Promise.all([closed, child.stdout && consume?.(child.stdout)]);
    signal?.throwIfAborted();
    if (refusal) throw refusal;
    check?.();
    return { status: status ?? -1, stdout: Buffer.concat(chunks), stderr, timedOut };
  } catch (error) {
    stop();
    if (child.pid !== undefined || !hasCode(error, 'ENOENT')) throw error;
    throw new SkillmountError('unsupported', `${program} is not on PATH`, `install ${program}`, { cause: error });
  } finally {
    clearTimeout(timer);
    clearInterval(poller);
    signal?.removeEventListener('abort', stop);
  }
}

function kill(child: ChildProcess, group: boolean | undefined, env: Env): void {
  const { pid } = child;
  if (!pid) return;
  // Windows has no process groups, and a program that it ends has no chance to end its helpers.
  if (isWindows && child.exitCode === null && child.signalCode === null) {
    const taskkill = join(env.SystemRoot ?? 'C:\\Windows', 'System32', 'taskkill.exe');
    spawnSync(taskkill, ['/f', '/t', '/pid', String(pid)], { env, stdio: 'ignore', windowsHide: true });
  }
  ignoring(['ESRCH', 'EPERM'], () => (group ? process.kill(-pid) : child.kill()));
}
