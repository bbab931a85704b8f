import { mkdirSync, rmdirSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { MISSING, UNWRITABLE, unless } from './error.ts';
import { listIfExists, removeIfEmpty } from './files.ts';
import { isAbandoned, keepAlive, ownedName } from './owner.ts';

/**
 * Runs `action` while no other process or call holds the mutex at `path`.
 *
 * A mutex is a folder with one entry, named after its holder. A contender adds its entry, and has won if that is the
 * only one; otherwise it takes it out and tries again. A dead holder's entry is removed by name, so clearing it can
 * never remove a live one. Where `path` cannot be written, neither can what it guards, and `action` just runs.
 * The folder that holds `path` must exist.
 */
export async function withMutex<T>(
  path: string,
  signal: AbortSignal | undefined,
  action: () => T | Promise<T>,
): Promise<T> {
  const entry = join(path, ownedName());
  for (;;) {
    await whenFree(path, signal);
    const added = unless(UNWRITABLE, () => addEntry(entry));
    if (added === undefined) return action();
    if (added && listIfExists(path).length === 1) break;
    removeIfEmpty(entry);
    await sleep(Math.random() * 20, undefined, { signal });
  }
  const stop = keepAlive(entry);
  try {
    return await action();
  } finally {
    stop();
    removeIfEmpty(entry);
    removeIfEmpty(path);
  }
}

/** Waits until no living process holds the mutex at `path`. */
export async function whenFree(path: string, signal: AbortSignal | undefined): Promise<void> {
  for (let pause = 2; ; pause = Math.min(pause * 2, 100)) {
    const entries = listIfExists(path).map((name) => join(path, name));
    const dead = entries.filter(isAbandoned);
    for (const entry of dead) unless([...MISSING, ...UNWRITABLE], () => rmdirSync(entry));
    if (dead.length === entries.length) return;
    await sleep(pause, undefined, { signal });
  }
}

/** False if the last holder removed the folder under us. A recursive mkdir would report EROFS as ENOENT. */
function addEntry(entry: string): boolean {
  unless(['EEXIST'], () => mkdirSync(dirname(entry)));
  const added = unless(['ENOENT'], () => {
    mkdirSync(entry);
    return true;
  });
  return added ?? false;
}
