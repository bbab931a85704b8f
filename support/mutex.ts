import { writeFileSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Context } from './context.ts';
import { UNWRITABLE, unless } from './error.ts';
import { listIfExists, unlinkIfExists } from './files.ts';
import { isAbandoned, keepAlive, ownedName } from './owner.ts';

/**
 * Runs `action` while no other process or call holds the mutex at `path`, whose folder must exist.
 *
 * A contender makes the file `<path>.<its own name>`, and has won if that is the only one; otherwise it takes it away
 * and tries again. A dead holder's file is removed by name, so clearing it can never remove a live one. The file is
 * empty, so `gc` can start on a full disk. Where it cannot be written, neither can what it guards, and `action` just runs.
 */
export async function withMutex<T>(context: Context, path: string, action: () => T | Promise<T>): Promise<T> {
  const { signal } = context;
  const entry = `${path}.${ownedName()}`;
  for (;;) {
    await whenFree(context, path);
    if (!tryToCreate(entry)) return action();
    if (holders(path).length === 1) break;
    unlinkIfExists(entry);
    await sleep(Math.random() * 20, undefined, { signal });
  }
  const stop = keepAlive(entry);
  try {
    return await action();
  } finally {
    stop();
    unlinkIfExists(entry);
  }
}

/** Waits until no living process holds the mutex at `path`. */
export async function whenFree({ signal }: Context, path: string): Promise<void> {
  for (let pause = 2; holders(path).length > 0; pause = Math.min(pause * 2, 100)) {
    await sleep(pause, undefined, { signal });
  }
}

/** The files of the living contenders. Those of the dead are cleared on the way. */
function holders(path: string): string[] {
  const folder = dirname(path);
  const entries = listIfExists(folder).flatMap((name) =>
    name.startsWith(`${basename(path)}.`) ? join(folder, name) : [],
  );
  const dead = entries.filter(isAbandoned);
  for (const entry of dead) unless(UNWRITABLE, () => unlinkIfExists(entry));
  return entries.filter((entry) => !dead.includes(entry));
}

function tryToCreate(file: string): boolean {
  const created = unless(UNWRITABLE, () => {
    writeFileSync(file, '', { flag: 'wx' });
    return true;
  });
  return created ?? false;
}
