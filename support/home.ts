// The home often lies inside a checkout: a CI cache has to, and a repository of dotfiles holds the default one.

import { spawnSync } from 'node:child_process';
import { chmodSync, existsSync, mkdirSync } from 'node:fs';
import { dirname, join, relative, resolve } from 'node:path';
import { ignoring, UNWRITABLE } from './error.ts';
import { lstatIfExists, readIfExists, realPath, slashed } from './files.ts';
import { HOME_NAMES } from './paths.ts';
import { makeRealFolder, replaceFile, TEMPORARY } from './write.ts';

const HEADING = "# skillmount's cache and token";

/** A home that is full or read-only must still work, and nothing new can appear in it. */
const CANNOT_WRITE = [...UNWRITABLE, 'ENOSPC', 'EDQUOT'];

/** Makes the home, closed to other users, and keeps what skillmount puts there out of git. */
export function prepareHome(home: string): void {
  if (!existsSync(home)) makeFolder(home, 0o700);
  const names = [...Object.values(HOME_NAMES), `${TEMPORARY}*`];
  const file = join(home, '.gitignore');
  ignoring(CANNOT_WRITE, () => {
    const stats = lstatIfExists(file);
    // The .gitignore at the root of a checkout is the project's to write, even if it has none yet.
    const isOurs = stats
      ? stats.isFile() && String(readIfExists(file)).startsWith(HEADING)
      : !existsSync(join(home, '.git'));
    if (isOurs) addRules(file, '/', ['.gitignore', ...names], 0o644);
    else excludeFromGit(home, names);
  });
}

/** Hides these names in `folder` from the repository around it, if there is one, through its `info/exclude`. */
export function excludeFromGit(folder: string, names: readonly string[]): void {
  const real = realPath(folder);
  const root = checkoutAround(real);
  if (!root) return;
  // In a git hook, the rest of the environment names the repository of that hook.
  const { PATH, HOME } = process.env;
  const args = ['rev-parse', '--git-path', 'info/exclude'];
  const { status, stdout } = spawnSync('git', args, { cwd: root, env: { PATH, HOME }, encoding: 'utf8' });
  if (status !== 0) return;
  const file = resolve(root, stdout.slice(0, -1));
  const prefix = slashed(join('/', relative(root, real), '/')).replace(/[\\*?[]/g, '\\$&');
  ignoring(CANNOT_WRITE, () => {
    makeRealFolder(dirname(file));
    addRules(file, prefix.replaceAll('\n', '?'), names);
  });
}

/** As `mkdir -p`, whatever the umask. Node's own reports a read-only file system as ENOENT. */
export function makeFolder(folder: string, mode: number): void {
  if (!existsSync(dirname(folder))) makeFolder(dirname(folder), 0o755);
  ignoring(['EEXIST'], () => {
    mkdirSync(folder, mode);
    chmodSync(folder, mode);
  });
}

function checkoutAround(folder: string): string | undefined {
  if (existsSync(join(folder, '.git'))) return folder;
  return folder === dirname(folder) ? undefined : checkoutAround(dirname(folder));
}

/** Appends the rules that are missing, and keeps the user's lines. */
function addRules(file: string, prefix: string, names: readonly string[], mode?: number): void {
  const before = readIfExists(file) ?? Buffer.alloc(0);
  const lines = before.toString().split(/\r?\n/);
  const missing = [HEADING, ...names.map((name) => prefix + name)].filter((line) => !lines.includes(line));
  if (missing.length === 0) return;
  const added = `${lines.at(-1) ? '\n' : ''}${missing.join('\n')}\n`;
  replaceFile(file, Buffer.concat([before, Buffer.from(added)]), { mode });
}
