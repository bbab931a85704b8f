// Running the system's mount tools.

import type { Context } from '../../support/context.ts';
import type { Env } from '../../support/env.ts';
import { SkillmountError } from '../../support/error.ts';
import { findProgram } from '../../support/programs.ts';
import { type RunOptions, type RunResult, run } from '../../support/run.ts';
import { shellCommand } from '../../support/text.ts';

/** A hook or a service may have a PATH without these. */
const SYSTEM_FOLDERS = ['/usr/bin', '/bin', '/usr/sbin', '/sbin'];

const PACKAGES: Record<string, string> = { 'mount.davfs': 'davfs2', fusermount3: 'fuse3', stat: 'coreutils' };
const INSTALLERS = ['apt-get install', 'dnf install', 'zypper install', 'pacman -S', 'apk add'];

/** The path of a tool. If it is missing, the error has the command that installs it on this system. */
export function requireTool(name: string, env: Env): string {
  const path = findTool(name, env);
  if (path) return path;
  const installer = INSTALLERS.find((command) => findTool(command.split(' ')[0] ?? '', env));
  const wanted = PACKAGES[name] ?? name;
  const hint = installer ? `run: sudo ${installer} ${wanted}` : `install ${wanted}`;
  throw new SkillmountError('unsupported', `${name} is not installed`, hint);
}

export function findTool(name: string, env: Env): string | undefined {
  return findProgram(name, env, SYSTEM_FOLDERS);
}

export function runTool(name: string, args: string[], options: RunOptions): Promise<RunResult> {
  return run(requireTool(name, options.env), args, { cwd: '/', ...options });
}

interface SystemCall {
  /** Through sudo, unless we are root. */
  elevate?: boolean;
  cwd?: string;
  /** What to do if it fails. Default: run the same command by hand. */
  hint?: string;
}

/** Runs a command that changes the mount table. */
export async function callSystem(context: Context, command: [string, ...string[]], call: SystemCall = {}) {
  const { env, signal, interactive } = context;
  const [name, ...args] = command;
  const { cwd = '/', hint = `run as root: ${shellCommand(command)}` } = call;
  const options = { cwd, env: clientEnvironment(env), signal };
  const sudo = call.elevate && !isRoot();
  if (sudo && !findTool('sudo', env)) {
    throw new SkillmountError('unsupported', `${name} needs root, and sudo is not installed`, hint);
  }
  const { status, stderr } = sudo
    ? await runTool('sudo', [...(interactive ? [] : ['-n']), requireTool(name, env), ...args], options)
    : await runTool(name, args, options);
  if (status === 0) return;
  const cause = stderr.trim().replace(/\s+/g, ' ') || `exit code ${status}`;
  if (sudo && /^sudo: (?!unable to resolve)|sudoers|not allowed to/m.test(stderr)) {
    const ask = interactive ? '' : 'run this in a terminal, where sudo can ask for your password, or ';
    throw new SkillmountError('unsupported', `${name} needs root: ${cause}`, ask + hint);
  }
  const denied = /permission denied|not permitted|must be superuser/i.test(cause);
  const remedy = denied ? 'this system does not allow mounts, as in most containers; links work without one' : hint;
  throw new SkillmountError('mount', `${name} failed: ${cause}`, remedy);
}

/** Drops the proxies, since we reached the share without one, and `RCLONE_*`, which rclone would take as flags. */
export function clientEnvironment(env: Env): Env {
  return Object.fromEntries(Object.entries(env).filter(([name]) => !/_proxy$|^(RCLONE|SKILLMOUNT)_/i.test(name)));
}

export function isRoot(): boolean {
  return process.getuid?.() === 0;
}
