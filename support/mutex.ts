import { writeFileSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Context } from './context.ts';
import { ignoring, SkillmountError, UNWRITABLE } from './error.ts';
import { listIfExists, lstatIfExists, unlinkIfExists } from './files.ts';
import { describeOwner, HEARTBEAT_MS, isAbandoned, keepAlive, ownedName } from './owner.ts';

const QUIET_WAIT_MS = 1_000;
/** A holder that keeps up its heartbeat may be on a long fetch, and is given this many timeouts: 30 minutes by default. */
const TIMEOUTS_FOR_A_BUSY_HOLDER = 60;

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
  const wait = createWait(context, path);
  for (;;) {
    await wait();
    if (!ignoring(UNWRITABLE, () => writeFileSync(entry, '', { flag: 'wx' }) === undefined)) return action();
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

/** Waits until no living process holds the mutex at `path`. Says whom it waits for, and does not wait for ever. */
export function whenFree(context: Context, path: string): Promise<void> {
  return createWait(context, path)();
}

/** Gives a function that waits until the mutex is free. Its calls share one notice and one limit. */
function createWait({ signal, timeout, warn, trace }: Context, path: string): () => Promise<void> {
  // Pauses are added up, and no clock is read, so time for which this process was suspended too does not count.
  let waited = 0;
  let hasTold = false;
  let last = { beat: '', at: 0 };
  const patience = Math.max(timeout, 2 * HEARTBEAT_MS);
  return async () => {
    for (let pause = 2; ; pause = Math.min(pause * 2, 100)) {
      const [holder] = holders(path);
      if (!holder) return;
      if (waited === 0) trace(`waiting for the mutex ${path}`);
      const beat = `${holder} ${lstatIfExists(holder)?.mtimeMs}`;
      if (beat !== last.beat) last = { beat, at: waited };
      if (waited - last.at > patience) throw gaveUp(holder, `has shown no sign of life for ${patience / 1000} s`);
      const limit = timeout * TIMEOUTS_FOR_A_BUSY_HOLDER;
      if (waited > limit) throw gaveUp(holder, `is still at work after ${limit / 1000} s`);
      if (waited >= QUIET_WAIT_MS && !hasTold) {
        warn('waiting', `waiting for ${describeOwner(holder)}`);
        hasTold = true;
      }
      await sleep(pause, undefined, { signal });
      waited += pause;
    }
  };
}

function gaveUp(holder: string, cause: string): SkillmountError {
  return new SkillmountError(
    'conflict',
    `gave up waiting for ${describeOwner(holder)}, which ${cause}`,
    `resume or end that process, or allow more seconds with SKILLMOUNT_TIMEOUT; if it is not skillmount, remove ${holder}`,
  );
}

/** The files of the living contenders. Those of the dead are cleared on the way. */
function holders(path: string): string[] {
  const folder = dirname(path);
  const entries = listIfExists(folder).flatMap((name) =>
    name.startsWith(`${basename(path)}.`) ? join(folder, name) : [],
  );
  const dead = entries.filter(isAbandoned);
  for (const entry of dead) ignoring(UNWRITABLE, () => unlinkIfExists(entry));
  return entries.filter((entry) => !dead.includes(entry));
}
