import { setTimeout as sleep } from 'node:timers/promises';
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
