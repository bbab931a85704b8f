import { setImmediate, setTimeout as sleep } from 'node:timers/promises';
import type { Context } from './context.ts';

/** Whether `condition` came true in time. */
export async function waitUntil(
  { timeout, signal }: Pick<Context, 'timeout' | 'signal'>,
  condition: () => boolean | Promise<boolean>,
): Promise<boolean> {
  for (const deadline = Date.now() + timeout; Date.now() < deadline; await sleep(20, undefined, { signal })) {
    if (await condition()) return true;
  }
  return false;
}

/**
 * Synchronous file work is several times faster, but the caller may have more to do. Gives a function to await between
 * steps, which now and then lets the event loop run, and heeds the signal.
 */
export function createPause(signal: AbortSignal | undefined): () => Promise<void> {
  let rested = Date.now();
  return async () => {
    if (Date.now() - rested >= 5) rested = await setImmediate().then(Date.now);
    signal?.throwIfAborted();
  };
}
