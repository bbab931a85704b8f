import { join } from 'node:path';
import { type SetEntry, sha256 } from '../../cache/digest.ts';
import { cacheOf, initCache } from '../../cache/layout.ts';
import { notIntact } from '../../cache/repair.ts';
import type { Context } from '../../support/context.ts';
import { withMutex } from '../../support/mutex.ts';

/**
 * Calls that want the same skills at once, in one process or in many, take turns under `key`. The first downloads
 * them, and the rest find them cached. `download` gets those that are still missing, and is not called for none.
 */
export function downloadInTurn<T extends SetEntry, R>(
  context: Context,
  key: string,
  skills: readonly T[],
  download: (missing: T[]) => Promise<R>,
): Promise<R | undefined> {
  const cache = cacheOf(context.home);
  initCache(cache);
  return withMutex(context, join(cache.mutexes, sha256(key)), async () => {
    const missing = await notIntact(context, skills);
    return missing.length > 0 ? download(missing) : undefined;
  });
}
