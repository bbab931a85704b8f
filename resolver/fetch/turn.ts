import { join } from 'node:path';
import { type SetEntry, sha256 } from '../../cache/digest.ts';
import { cacheOf, initCache } from '../../cache/layout.ts';
import { notIntact } from '../../cache/repair.ts';
import type { Context } from '../../support/context.ts';
import { withMutex } from '../../support/mutex.ts';
import type { Pin } from '../project/project.ts';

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
    const missing = [...new Set([...(await notIntact(context, skills)), ...(await toConfirm(context, skills))])];
    return missing.length > 0 ? download(missing) : undefined;
  });
}

/** Under `allow_sources`, a cached skill is downloaded again if its pin's source has not been seen to give it. */
async function toConfirm<T extends SetEntry>(context: Context, skills: readonly T[]): Promise<T[]> {
  if (!context.settings.allow_sources) return [];
  const pins = skills.filter((skill): skill is T & Pin => 'source' in skill);
  return (await import('./policy.ts')).unconfirmedAmong(context, pins);
}
