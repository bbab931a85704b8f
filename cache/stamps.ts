// A set that was hashed and found intact is not hashed again while its stamp stays the same. The stamp covers the inode,
// size and ctime of every file and folder. The kernel sets a ctime at each write, `chmod` and change of a folder's
// entries, and no call sets it back, so an edit that keeps the size, mode and mtime changes the stamp too.

import { lstatSync, readdirSync, statfsSync } from 'node:fs';
import type { Context } from '../support/context.ts';
import { ignore, ignoring, MISSING, UNWRITABLE } from '../support/error.ts';
import { memoOf } from '../support/memo.ts';
import { bootId } from '../support/owner.ts';
import { paced, type Steps } from '../support/pause.ts';
import { createFile, withTemporary } from '../support/write.ts';
import { type SetEntry, setDigest, sha256 } from './digest.ts';
import { type CacheView, cacheOf, pathOf } from './layout.ts';
import { type Damage, verifySet } from './verify.ts';

interface Stamped {
  /** Nothing in the cache is flushed, so a power cut can lose a file's content and keep its ctime. */
  boot: string;
  /** Every file and folder, from the set's folder. */
  paths: string[];
  stamp: string;
}

/**
 * Linux's numbers for ext4, XFS, Btrfs, ZFS, F2FS, bcachefs and overlayfs. A network or FUSE file system may report an
 * old ctime, and tmpfs sets none for a write through a mapping.
 */
const KEEPS_CTIME = [0xef53, 0x58465342, 0x9123683e, 0x2fc12fc1, 0xf2f52010, 0xca451a4e, 0x794c7630];
const UNUSABLE = [...MISSING, ...UNWRITABLE, 'ELOOP', 'ENOSPC', 'EDQUOT'];

/** As {@link verifySet}. If the context trusts stamps, a set that is unchanged since it was last hashed is not read. */
export async function verifyIfChanged(
  context: Context,
  view: CacheView,
  skills: readonly SetEntry[],
): Promise<Damage[]> {
  const { home, signal } = context;
  const folder = pathOf(view, 'sets', setDigest(skills));
  const boot = context.trustsStamps && keepsCtime(folder) && bootId();
  if (!boot) return verifySet(view, skills, { signal });
  const run = <T>(steps: Steps<T>) => paced(steps, signal).catch(ignore(UNUSABLE));

  const memo = memoOf<Stamped>(home, ['stamp', folder]);
  const last = memo.read();
  if (last?.boot === boot && (await run(stampOf(folder, last.paths)))?.stamp === last.stamp) {
    context.trace(`cache: ${folder} is unchanged since it was hashed`);
    return [];
  }

  const began = fileSystemTime(home);
  const damage = await verifySet(view, skills, { signal });
  if (damage.length > 0 || !began) return damage;
  const paths = await run(listTree(folder));
  const now = paths && (await run(stampOf(folder, paths)));
  // A file that changed in the tick when hashing began could change again in that tick, and keep its ctime.
  if (now && now.newest < began) memo.write({ boot, paths, stamp: now.stamp });
  return [];
}

function keepsCtime(folder: string): boolean {
  return KEEPS_CTIME.includes(ignoring(UNUSABLE, () => statfsSync(folder).type) ?? 0);
}

/** The ctime that a change in the cache would get now. It lags behind the clock by up to a tick, or a whole second. */
function fileSystemTime(home: string): number | undefined {
  return ignoring(UNUSABLE, () =>
    withTemporary(`${cacheOf(home).scratch}/clock`, (file) => {
      createFile(file, '');
      return lstatSync(file).ctimeMs;
    }),
  );
}

function* listTree(root: string): Steps<string[]> {
  const paths = [''];
  const folders = [''];
  for (const folder of folders) {
    for (const entry of readdirSync(root + folder, { withFileTypes: true })) {
      paths.push(`${folder}/${entry.name}`);
      if (entry.isDirectory()) folders.push(`${folder}/${entry.name}`);
    }
    yield;
  }
  return paths;
}

function* stampOf(root: string, paths: readonly string[]): Steps<{ stamp: string; newest: number }> {
  const numbers: number[] = [];
  let newest = 0;
  for (let at = 0; at < paths.length; at++) {
    const { dev, ino, mode, size, ctimeMs } = lstatSync(root + paths[at]);
    numbers.push(dev, ino, mode, size, ctimeMs);
    newest = Math.max(newest, ctimeMs);
    if (at % 64 === 0) yield;
  }
  return { stamp: sha256(Buffer.from(Float64Array.from(numbers).buffer)), newest };
}
