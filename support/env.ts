// The user's folders, as the environment names them.

import { userInfo } from 'node:os';
import { isAbsolute, join, resolve } from 'node:path';
import { ignoring } from './error.ts';

export type Env = Record<string, string | undefined>;

export function userHome(env: Env): string {
  // A container's uid may have no account. The last resort is `/`, since an empty path would mean the current folder.
  return env.HOME || env.USERPROFILE || ignoring(['ERR_SYSTEM_ERROR'], () => userInfo().homedir) || '/';
}

export function xdgFolder(env: Env, kind: 'DATA' | 'CONFIG'): string {
  const folder = env[`XDG_${kind}_HOME`];
  return folder && isAbsolute(folder) ? folder : join(userHome(env), kind === 'DATA' ? '.local/share' : '.config');
}

/** Those of these variables that are set, as absolute paths. A hook carries them, as an editor or agent may have none. */
export function pathVariables(env: Env, names: readonly string[]): Record<string, string> {
  return Object.fromEntries(names.flatMap((name) => (env[name] ? [[name, resolve(expandTilde(env[name], env))]] : [])));
}

export function expandTilde(path: string, env: Env): string {
  return /^~($|[/\\])/.test(path) ? join(userHome(env), path.slice(1)) : path;
}
