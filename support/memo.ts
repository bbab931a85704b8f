// Loading a parser, starting git and hashing a set each cost more than the rest of a placement, and every worktree of a
// repository needs the same answers. So such results are kept in the home, under a hash of their key and of this build.

import { hash, randomUUID } from 'node:crypto';
import { mkdirSync, statSync } from 'node:fs';
import { dirname } from 'node:path';
import { ignoring, MISSING, UNWRITABLE } from './error.ts';
import { readIfExists, removeTree } from './files.ts';
import { inHome } from './paths.ts';
import { pause } from './pause.ts';
import { replaceFile } from './write.ts';

/** A hash of the bundled code, which the build fills in. */
declare const SKILLMOUNT_BUILD: string | undefined;
/** Source that is run without a build may change at any time, so each such process counts as a build of its own. */
const BUILD = typeof SKILLMOUNT_BUILD === 'string' ? SKILLMOUNT_BUILD : randomUUID();

/** What `compute` gives for `key`, which must name all that it depends on. */
export async function memoize<T>(
  home: string,
  key: readonly unknown[],
  compute: () => Promise<T>,
  isFinal = (_: T) => true,
): Promise<T> {
  const memo = memoOf<T>(home, key);
  await pause();
  const saved = memo.read();
  await pause();
  if (saved !== undefined) return saved;

  const result = await compute();
  await pause();
  if (isFinal(result)) memo.write(result);
  await pause();
  return result;
}

/**
 * A place for one value, which must be plain JSON data and may be lost at any time. Its file starts with a hash of the
 * rest, so one that a power cut has damaged counts as missing.
 */
export function memoOf<T>(home: string, key: readonly unknown[]) {
  const file = inHome(home, 'parsed', hash('sha256', JSON.stringify([BUILD, ...key])));
  return {
    read(): T | undefined {
      const saved = ignoring(UNWRITABLE, () => readIfExists(file));
      const json = saved?.subarray(65);
      return json && saved?.toString('latin1', 0, 64) === hash('sha256', json) ? JSON.parse(String(json)) : undefined;
    },
    write(value: T): void {
      const json = JSON.stringify(value);
      ignoring([...MISSING, ...UNWRITABLE, 'ENOSPC', 'EDQUOT'], () => {
        // Under sudo, root would leave files in the user's home that the user could not replace.
        if (process.getuid?.() === 0 && statSync(home).uid !== 0) return;
        ignoring(['EEXIST'], () => mkdirSync(dirname(file)));
        replaceFile(file, `${hash('sha256', json)}\n${json}`);
      });
    },
  };
}

/** Every saved result can be computed again. One that another process saves meanwhile may stay. */
export function clearMemos(home: string): void {
  ignoring([...MISSING, ...UNWRITABLE, 'ENOTEMPTY'], () => removeTree(inHome(home, 'parsed')));
}
