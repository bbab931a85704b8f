// Loading a parser and reading a lock costs more than re-hashing the skills that it names, and every worktree of a
// repository reads the same one. So such results are kept, under a hash of their input and of this build.

import { randomUUID } from 'node:crypto';
import { mkdirSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { ignoring, MISSING, UNWRITABLE } from '../support/error.ts';
import { readIfExists, removeTree } from '../support/files.ts';
import { inHome } from '../support/paths.ts';
import { pause } from '../support/pause.ts';
import { replaceFile } from '../support/write.ts';
import { sha256 } from './digest.ts';

/** A hash of the bundled code, which the build fills in. */
declare const SKILLMOUNT_BUILD: string | undefined;
/** Source that is run without a build may change at any time, so each such process counts as a build of its own. */
const BUILD = typeof SKILLMOUNT_BUILD === 'string' ? SKILLMOUNT_BUILD : randomUUID();

/** What `compute` gives for `key`, which must name all that it depends on. The result must be plain JSON data. */
export async function memoize<T>(
  home: string,
  key: readonly unknown[],
  compute: () => Promise<T>,
  isFinal = (_: T) => true,
): Promise<T> {
  const file = join(inHome(home, 'parsed'), sha256(JSON.stringify([BUILD, ...key])));
  const saved = ignoring(UNWRITABLE, () => readIfExists(file)) ?? '';
  const [hash, json = ''] = saved.toString().split('\n');
  await pause();
  if (hash === sha256(json)) return JSON.parse(json);

  const result = await compute();
  if (!isFinal(result)) return result;
  await pause();
  const fresh = JSON.stringify(result);
  ignoring([...MISSING, ...UNWRITABLE, 'ENOSPC', 'EDQUOT'], () => {
    ignoring(['EEXIST'], () => mkdirSync(dirname(file)));
    replaceFile(file, `${sha256(fresh)}\n${fresh}`);
  });
  return result;
}

/** Every saved result can be computed again. One that another process saves meanwhile may stay. */
export function clearMemos(home: string): void {
  ignoring([...MISSING, 'ENOTEMPTY'], () => removeTree(inHome(home, 'parsed')));
}
