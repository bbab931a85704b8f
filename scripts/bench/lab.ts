// Scratch users, the programs that they run, and servers on loopback.

import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, mkdirSync, mkdtempSync, writeFileSync } from 'node:fs';
import { type AddressInfo, connect, createServer, type Server } from 'node:net';
import { tmpdir } from 'node:os';
import { delimiter, dirname, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import type { Env } from '../../support/env.ts';
import { findProgram } from '../../support/programs.ts';
import { run } from '../../support/run.ts';
import { shellCommand } from '../../support/text.ts';

export const ROOT = fileURLToPath(new URL('../..', import.meta.url));
export const PATH = [process.env.PATH, '/usr/sbin', '/sbin'].join(delimiter);

export type Command = readonly [string, ...string[]];
export const SKILLMOUNT: Command = [process.execPath, join(ROOT, 'dist/cli/main.cjs')];
export const BARE_NODE: Command = [process.execPath, '-e', '0'];

/** Runs one of the benchmark's own scripts. It finds tsx only from `ROOT`. */
export function script(name: string, ...args: string[]): Command {
  return [process.execPath, '--import', 'tsx', join(ROOT, 'scripts/bench', name), ...args];
}

/** Where a program runs, and all the environment that it gets. */
export interface Shell {
  cwd: string;
  env: Env & { HOME: string; SKILLMOUNT_HOME: string };
}

export interface Outcome {
  ms: number;
  stdout: string;
}

export interface Daemon {
  port: number;
  pid: number;
  stop(): Promise<void>;
}

/** `main.ts` points TMPDIR at the scratch folder, and removes that afterwards. */
export function newFolder(): string {
  return mkdtempSync(join(tmpdir(), 'd-'));
}

/** A user who has never run anything: an empty HOME, no cache and no telemetry. */
export function newUser(env: Env = {}): Shell {
  const [cwd, HOME] = [newFolder(), newFolder()];
  writeFileSync(join(HOME, '.gitconfig'), '[user]\nname = Bench\nemail = bench@example.invalid\n');
  const quiet = { DO_NOT_TRACK: '1', DISABLE_TELEMETRY: '1', GIT_CONFIG_NOSYSTEM: '1' };
  return { cwd, env: { PATH, HOME, TMPDIR: tmpdir(), SKILLMOUNT_HOME: join(HOME, 'skillmount'), ...quiet, ...env } };
}

export function writeFile(file: string, content: string): string {
  mkdirSync(dirname(file), { recursive: true });
  writeFileSync(file, content);
  return file;
}

/** Runs a program, which must succeed. */
export async function exec(shell: Shell, [program, ...args]: Command): Promise<Outcome> {
  const running = run(program, args, { ...shell, idleTimeout: 120_000 });
  // The program has just started. Forking this large process is no part of its time.
  const start = performance.now();
  const { status, stdout, stderr } = await running;
  const ms = performance.now() - start;
  if (status === 0) return { ms, stdout: stdout.toString() };
  const said = (stderr.trim() || stdout.toString().trim()).slice(-400);
  throw new Error(`${shellCommand([program, ...args])} exited with ${status}: ${said}`);
}

export function skillmount(shell: Shell, ...args: string[]): Promise<Outcome> {
  return exec(shell, [...SKILLMOUNT, ...args]);
}

export function git(shell: Shell, ...args: string[]): Promise<Outcome> {
  return exec(shell, ['git', ...args]);
}

/** Starts a server on a free port, and waits until it takes connections. */
export async function startDaemon(shell: Shell, commandFor: (port: number) => Command): Promise<Daemon> {
  const placeholder = createServer();
  const port = await listen(placeholder);
  await once(placeholder.close(), 'close');
  const [program, ...args] = commandFor(port);
  const child = spawn(program, args, { ...shell, stdio: 'ignore' });
  const exited = once(child, 'exit');
  const kill = () => child.kill();
  process.setMaxListeners(0).on('exit', kill);
  while (!(await isListening(port))) {
    if (child.exitCode !== null || child.signalCode) throw new Error(`${shellCommand([program, ...args])} ended`);
    await sleep(2);
  }
  const stop = async () => {
    process.off('exit', kill);
    kill();
    await exited;
  };
  return { port, pid: Number(child.pid), stop };
}

/** Listens on a free port of loopback, and gives the port. */
export async function listen(server: Server): Promise<number> {
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return (server.address() as AddressInfo).port;
}

function isListening(port: number): Promise<boolean> {
  const socket = connect(port, '127.0.0.1');
  return once(socket, 'connect')
    .then(() => true)
    .catch(() => false)
    .finally(() => socket.destroy());
}

/** Why something that needs these programs or files cannot run, if it cannot. */
export function lacking(...names: string[]): string | undefined {
  const missing = names.filter((name) => !(name.startsWith('/') ? existsSync(name) : findProgram(name, { PATH })));
  return missing.length > 0 ? `needs ${missing.join(', ')}` : undefined;
}
