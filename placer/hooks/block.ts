// Our marked lines in a file that may be somebody else's. Bytes pass through latin1 unchanged.

import { renameSync } from 'node:fs';
import { dirname, join, relative } from 'node:path';
import type { Worktree } from '../../resolver/repository.ts';
import type { Context } from '../../support/context.ts';
import { SkillmountError } from '../../support/error.ts';
import { isWithin, lstatIfExists, readIfExists, slashed, unlinkIfExists } from '../../support/files.ts';
import { appended } from '../../support/text.ts';
import { makeRealFolder, replaceFile } from '../../support/write.ts';
import { editExcludes } from '../hiding/exclude.ts';
import { EXCLUDE, patternOf } from '../hiding/rules.ts';
import { SCRIPT } from './script.ts';

export const SHELL_SHEBANG = /^#!.*\b(ba|da|z|k)?sh\b.*\n/;
const BLOCK = /^# >>> skillmount: place skills.*\n(.*\n)*?# <<< skillmount\n/m;
const SHEBANG = '#!/bin/sh\n';
/** Release 0.1.0 gave this suffix to a hook that was not a shell script, and called it from one of its own. */
const CHAINED = '.before-skillmount';
const EXCLUDED = '# The next line is from skillmount hook install.\n';

export interface Edit {
  file: string;
  line: string;
  /** Whether git runs the file. Any other is read by a hook manager. */
  isHook?: boolean;
}

export function readText(file: string): string {
  return readIfExists(file)?.toString('latin1') ?? '';
}

/** Whether `file` runs our script, by our lines or by the user's own. */
export function callsScript(file: string): boolean {
  return readText(file).includes(SCRIPT);
}

export function hasBlock(file: string): boolean {
  return lstatIfExists(file)?.isFile() === true && BLOCK.test(readText(file));
}

export async function addBlock(context: Context, worktree: Worktree, { file, line, isHook }: Edit): Promise<void> {
  const isNew = !lstatIfExists(file);
  const text = isNew && isHook ? SHEBANG : readText(file);
  // In a script our lines go first, since it may end in `exit` or `exec`. YAML may start with `---`, so there they go last.
  const at = /\.ya?ml$/.test(file) ? text.length : (SHELL_SHEBANG.exec(text)?.[0].length ?? 0);
  const block = `# >>> skillmount: place skills when git moves a worktree\n${line}\n# <<< skillmount\n`;
  if (isNew && isInWorktree(worktree, file)) await exclude(context, worktree, file);
  makeRealFolder(dirname(file));
  writeText(file, appended(text.slice(0, at), block) + text.slice(at), isNew && isHook ? 0o755 : undefined);
}

export function removeBlock(file: string): void {
  const rest = readText(file).replace(BLOCK, '');
  if (rest === `${SHEBANG}exec "$0${CHAINED}" "$@"\n` && lstatIfExists(file + CHAINED))
    renameSync(file + CHAINED, file);
  else if (rest === '' || rest === SHEBANG) unlinkIfExists(file);
  else writeText(file, rest);
}

export function isInWorktree({ root, commonDir }: Worktree, path: string): boolean {
  return isWithin(root, path) && !isWithin(commonDir, path);
}

export async function removeExclusions(context: Context, worktree: Worktree): Promise<void> {
  await editExcludes(context, worktree, (text) => text.replace(new RegExp(`${EXCLUDED}.*\n`, 'g'), ''));
}

async function exclude(context: Context, worktree: Worktree, path: string): Promise<void> {
  const rule = Buffer.from(`${EXCLUDED}${patternOf('.', slashed(relative(worktree.root, path)))}\n`).toString('latin1');
  if (await editExcludes(context, worktree, (text) => (text.includes(rule) ? text : appended(text, rule)))) return;
  const file = join(worktree.commonDir, EXCLUDE);
  if (readText(file).includes(rule)) return;
  throw new SkillmountError('conflict', `${file} is a link, so ${path} cannot be hidden`, 'put a copy in its place');
}

function writeText(file: string, text: string, mode?: number): void {
  replaceFile(file, Buffer.from(text, 'latin1'), { mode });
}
