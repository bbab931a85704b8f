// Running the system's mount tools.
import { findProgram } from '../../support/programs.ts';
import { type RunOptions, type RunResult, run } from '../../support/run.ts';

/** A hook or a service may have a PATH without these. */
const SYSTEM_FOLDERS = ['/usr/bin', '/bin', '/usr/sbin', '/sbin'];

export function runTool(name: string, args: string[], options: RunOptions): Promise<RunResult> {
  return run(findProgram(name, options.env, SYSTEM_FOLDERS) ?? name, args, { cwd: '/', ...options });
}
