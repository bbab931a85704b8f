// A caller writes its claim and then waits for any running `gc`; `gc` takes its mutex and then reads the claims. So
// either `gc` sees the claim, or the caller sees all that `gc` removed.

import { join } from 'node:path';
import type { Context } from '../support/context.ts';
import { ignoring, UNWRITABLE } from '../support/error.ts';
import { listPaths, readIfExists, unlinkIfExists } from '../support/files.ts';
import { whenFree } from '../support/mutex.ts';
import { isAbandoned, keepAlive, ownedName } from '../support/owner.ts';
import { pause } from '../support/pause.ts';
import { createFile } from '../support/write.ts';
import type { Digest } from './digest.ts';
import { type Cache, cacheOf, initCache } from './layout.ts';

/** Runs `action` while `gc` leaves these digests alone, or with `'all'` the whole cache. */
export async function withClaim<T>(
  context: Context,
  digests: readonly Digest[] | 'all',
  action: () => T | Promise<T>,
): Promise<T> {
  const cache = cacheOf(context.home);
  await pause();
  const file = join(cache.claims, ownedName());
  const stop = keepAlive(file);
  try {
    // A cache that we cannot write is still worth reading.
    ignoring(UNWRITABLE, () => {
      initCache(cache);
      createFile(file, [digests].flat().join('\n'));
    });
    await whenFree(context, collectorMutex(cache));
    return await action();
  } finally {
    stop();
    ignoring(UNWRITABLE, () => unlinkIfExists(file));
  }
}

/** Every digest that a living process has claimed, with `all` among them if one has claimed everything. */
export function readClaims(cache: Cache): Set<string> {
  const living = listPaths(cache.claims).filter((file) => !isAbandoned(file));
  return new Set(living.flatMap((file) => readIfExists(file)?.toString().split('\n') ?? []));
}

export function collectorMutex(cache: Cache): string {
  return join(cache.mutexes, 'gc');
}
