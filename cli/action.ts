import type { Command } from 'commander';
import type { Options } from '../support/context.ts';
import { printEvent, printResult } from './output.ts';

/** One call of a command. */
export interface Call<Flags> {
  args: string[];
  flags: Flags;
  json: boolean;
  /** For the library function. Its signal aborts on SIGINT, SIGTERM and SIGHUP. */
  options: Options & { signal: AbortSignal };
}

export interface Action<Flags, Result> {
  /** Calls the library. Import it in here, so that other commands do not load it. */
  run(call: Call<Flags>): Promise<Result>;
  /** The result for people. Without it, the command prints for itself. */
  describe?(result: Result): string[];
  /** Whether the result is a check that found something, which exits 1. */
  failed?(result: Result): boolean;
  /** Whether it edits the project. A repository that 0.1.0 placed is then migrated first. */
  refreshes?: boolean;
}

/** Why a call was stopped. */
export class Interrupted extends Error {
  readonly signal: NodeJS.Signals;

  constructor(signal: NodeJS.Signals) {
    super(`interrupted by ${signal}`);
    this.signal = signal;
  }
}

/** Makes a command's handler: run, then print the result as text or JSON. */
export function action<Flags, Result>({
  run,
  describe,
  failed,
  refreshes,
}: Action<Flags, Result>): (this: Command) => Promise<void> {
  return async function () {
    const { C: cwd, json = false } = this.optsWithGlobals<{ C?: string; json?: boolean }>();
    const { isatty } = await import('node:tty');
    const controller = new AbortController();
    // Once only: a second signal ends the process at once.
    for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP'] as const) {
      process.once(signal, () => controller.abort(new Interrupted(signal)));
    }
    const options: Call<Flags>['options'] = {
      cwd,
      signal: controller.signal,
      interactive: isatty(0) && isatty(2),
      onProgress: (event) => printEvent(event, json),
    };
    if (refreshes) await (await import('../placer/hiding/upgrade.ts')).upgrade(options);
    const result = await run({ args: this.args, flags: this.opts() as Flags, json, options });
    if (describe) printResult(result, json, describe);
    if (failed?.(result)) process.exitCode = 1;
  };
}

/** The end of a command's help. */
export function examples(...lines: string[]): string {
  return `\nExamples:\n${lines.map((line) => `  ${line}`).join('\n')}`;
}

/** How to start this very command without PATH, for hooks and services. */
export function selfCommand(): string[] {
  return [process.execPath, process.argv[1] ?? ''];
}
