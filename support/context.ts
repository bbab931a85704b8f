import { setMaxListeners } from 'node:events';
import { existsSync, statSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { type Env, expandTilde, userHome, xdgFolder } from './env.ts';
import { explain, hasCode, ignoring, MISSING, SkillmountError, type WarningCode } from './error.ts';
import { readIfExists } from './files.ts';
import { refuseHidden } from './hidden.ts';
import { memoize } from './memo.ts';
import { inHome } from './paths.ts';
import type { Settings } from './settings.ts';
import { redact } from './text.ts';

export type ProgressEvent =
  /** A source or share is being downloaded. `detail` is a short line for people, such as `Receiving objects: 40%`. */
  | { type: 'fetch'; source: string; detail?: string }
  /** A skill has been verified and is in the cache. */
  | { type: 'cached'; name: string; digest: `sha256:${string}` }
  | { type: 'warning'; code: WarningCode; message: string }
  /** With `verbose`: a call of git, a request, a wait or a decision of the cache. It never holds a secret. */
  | { type: 'trace'; message: string };

/** What every library function accepts. */
export interface Options {
  /** The folder to act in. Default: the process's. */
  cwd?: string;
  /** skillmount's home. Default: `$SKILLMOUNT_HOME`, else `$XDG_DATA_HOME/skillmount`. */
  home?: string;
  /** The environment for skillmount and for git. Default: the process's. */
  env?: Env;
  /** Stops the call, which then rejects with the signal's reason. */
  signal?: AbortSignal;
  onProgress?: (event: ProgressEvent) => void;
  /** Whether git and ssh may ask for a password on the terminal. Default: no. */
  interactive?: boolean;
  /** Send `trace` events to `onProgress`. */
  verbose?: boolean;
  /** Read and write a large lock without a worker thread. That is quicker, but holds the event loop. Default: no. */
  blocking?: boolean;
}

/** The options with their defaults, and this machine's paths and settings. */
export interface Context {
  cwd: string;
  env: Env;
  home: string;
  mountPoint: string;
  settingsFile: string;
  settings: Settings;
  /** How long a remote may stay silent, in milliseconds. */
  timeout: number;
  /** How often a request that failed in passing is tried again. Default: often enough for a server to restart. */
  retries?: number;
  interactive: boolean;
  blocking?: boolean;
  /** A set whose files are as they were when it was last hashed counts as intact. For placing and `status` alone. */
  trustsStamps?: boolean;
  /** The skills and sets that this call has just written or verified, and need not hash again. A call that stays has none. */
  intact?: Set<string>;
  signal: AbortSignal | undefined;
  report(event: ProgressEvent): void;
  warn(code: WarningCode, message: string): void;
  trace(message: string): void;
}

/** Runs a library function with its context. Only our error type or an abort is thrown from here. */
export async function withContext<T>(options: Options, action: (context: Context) => T | Promise<T>): Promise<T> {
  // A path that was passed in place of the options would make the call act on the current folder.
  if (Object.prototype.toString.call(options) !== '[object Object]')
    throw new SkillmountError('usage', 'the argument is not an object of options', 'name a folder as {cwd: path}');
  let context: Context | undefined;
  try {
    options.signal?.throwIfAborted();
    context = await openContext(options);
    return await action(context);
  } catch (error) {
    options.signal?.throwIfAborted();
    if (context && hasCode(error, 'EROFS')) refuseHidden(context.home);
    throw explain(error);
  }
}

async function openContext(options: Options): Promise<Context> {
  const { env = process.env, signal, interactive = false, blocking, onProgress: report = () => {} } = options;
  // Every running git call and request listens to the signal, and Node takes more than ten listeners for a leak.
  if (signal) setMaxListeners(0, signal);
  const cwd = resolve(options.cwd ?? '.');
  if (!ignoring(MISSING, () => statSync(cwd))?.isDirectory()) {
    throw new SkillmountError('usage', `${cwd} is not a folder`, 'check the path given to -C');
  }
  const named = options.home ?? env.SKILLMOUNT_HOME;
  const home = named ? resolve(expandTilde(named, env)) : join(xdgFolder(env, 'DATA'), 'skillmount');
  const settingsFile = join(xdgFolder(env, 'CONFIG'), 'skillmount', 'config.yaml');
  const bytes = readIfExists(settingsFile);
  const warn = (code: WarningCode, message: string) => report({ type: 'warning', code, message });
  const trace = (message: string) => options.verbose && report({ type: 'trace', message: redact(message) });
  const misspelt = settingsFile.replace(/yaml$/, 'yml');
  if (!bytes && existsSync(misspelt)) warn('settings', `${misspelt} is not read; rename it to config.yaml`);
  const settings = bytes ? await loadSettings(home, bytes, settingsFile, env) : {};
  const mountPoint = resolve(env.SKILLMOUNT_MOUNT_POINT || settings.mount_point || inHome(home, 'mountPoint'));
  const timeout = 1000 * Number(env.SKILLMOUNT_TIMEOUT || 30);
  if (!(timeout > 0 && timeout <= 86_400_000)) {
    throw new SkillmountError('usage', 'SKILLMOUNT_TIMEOUT is not a number of seconds', 'set it to one, such as 120');
  }
  return {
    cwd,
    env,
    home,
    mountPoint,
    settingsFile,
    settings,
    timeout,
    interactive,
    blocking,
    signal,
    report,
    warn,
    trace,
  };
}

function loadSettings(home: string, bytes: Buffer, file: string, env: Env): Promise<Settings> {
  const key = ['settings', file, userHome(env), bytes.toString('latin1')];
  const parse = async () => (await import('./settings.ts')).parseSettings(bytes, file, env);
  // A token must stay in the user's own file, since the home is often saved as a CI cache.
  return memoize(home, key, parse, ({ site_tokens }) => !site_tokens);
}
