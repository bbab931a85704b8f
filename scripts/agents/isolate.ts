// Installing other people's programs, and running them where they can reach nothing.

import { spawnSync } from 'node:child_process';
import type { Env } from '../../support/env.ts';
import { findProgram } from '../../support/programs.ts';
import { PATH, ROOT } from './world.ts';

/** `script` is the npm script to name in the hint. */
export function requireMachine(script: string, programs: string[], hint: string): void {
  if (process.platform !== 'linux' || process.getuid?.() !== 0)
    fail('the namespaces and mounts need root on Linux', `run: sudo env "PATH=$PATH" npm run ${script}`);
  const missing = programs.filter((name) => !findProgram(name, { PATH: `${PATH}:${process.env.PATH}` }));
  if (missing.length > 0) fail(`cannot find ${missing.join(', ')}`, hint);
}

/** None of their code runs here: their install scripts wait for the namespaces. */
export function installPackages(folder: string, packages: string[]): void {
  const flags = ['--ignore-scripts', '--save-exact', '--no-fund', '--no-audit', '--loglevel=error'];
  step('npm', ['install', '--prefix', folder, ...flags, ...packages]);
}

/** With no network and only `env`. With a PID namespace, nothing that the command starts outlives it. */
export function runIsolated(command: string[], env: Env): void {
  step('unshare', ['--net', '--mount', '--pid', '--mount-proc', '--kill-child', ...command], env);
}

export function step(program: string, args: string[], env: Env = process.env): void {
  const { status, error } = spawnSync(program, args, { cwd: ROOT, env, stdio: 'inherit' });
  if (error) throw error;
  if (status !== 0) process.exit(1);
}

export function fail(message: string, hint: string): never {
  console.error(`error: ${message}\nhint: ${hint}`);
  process.exit(1);
}
