import { isatty } from 'node:tty';
import { Command as Commander } from 'commander';
import type { Options, TrialOptions } from '../library/index.ts';
import { printEvent, printResult } from './output.ts';

/** What a command's flags and the common options make together. The signal aborts on SIGINT, SIGTERM and SIGHUP. */
export type Given<Flags> = Flags & Options & { signal: AbortSignal; json: boolean; command: string[] };

export interface Action<Flags, Result> {
  run(options: Given<Flags>, args: string[]): Promise<Result>;
  /** The result for people. Without it, the command prints for itself. */
  describe?(result: Result, options: Given<Flags>, args: string[]): string[];
  /** Whether the result is a check that found something, which exits 1. */
  failed?(result: Result, options: Given<Flags>): boolean;
}

/** A flag that takes a list is named in the singular, and the library's option for it in the plural. */
const LISTS = ['agent', 'allowHost', 'plugin', 'skill', 'source'];

/** Why a call was stopped. */
export class Interrupted extends Error {
  readonly signal: NodeJS.Signals;

  constructor(signal: NodeJS.Signals) {
    super(`interrupted by ${signal}`);
    this.signal = signal;
  }
}

/** commander's class, with the two things that each of our commands has. */
export class Command extends Commander {
  override createCommand(name?: string): Command {
    return new Command(name);
  }

  /** Ends the help with these lines. */
  examples(...lines: string[]): this {
    return this.addHelpText('after', `\nExamples:\n${lines.map((line) => `  ${line}`).join('\n')}`);
  }

  /** Runs the action, then prints its result as text or JSON. */
  runs<Flags, Result>({ run, describe, failed }: Action<Flags, Result>): this {
    return this.action(async () => {
      const { C: cwd, json = false, ...flags } = this.optsWithGlobals<{ C?: string; json?: boolean }>();
      const controller = new AbortController();
      // Each handler runs only once, so that a second signal ends the process at once.
      for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP'] as const) {
        process.once(signal, () => controller.abort(new Interrupted(signal)));
      }
      const common: Options & TrialOptions = {
        cwd,
        blocking: true,
        command: selfCommand(),
        followByDefault: true,
        signal: controller.signal,
        interactive: isatty(0) && isatty(2),
        onProgress: (event) => printEvent(event, json),
      };
      const named = Object.entries(flags).map(([flag, value]) => [LISTS.includes(flag) ? `${flag}s` : flag, value]);
      const options: Given<Flags> = { ...Object.fromEntries(named), ...common, json };
      const result = await run(options, this.args);
      if (describe) printResult(result, json, () => describe(result, options, this.args));
      if (failed?.(result, options)) process.exitCode = 1;
    });
  }
}

/** How to start this very command without PATH, for hooks and services. */
export function selfCommand(): string[] {
  return [process.execPath, process.argv[1] ?? ''];
}
