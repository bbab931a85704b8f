// A caller writes its claim and then waits for any running `gc`; `gc` takes its mutex and then reads the claims. So
// either `gc` sees the claim, or the caller sees all that `gc` removed.
import { join } from 'node:path';
import type { Context } from '../support/context.ts';
import { UNWRITABLE, unless } from '../support/error.ts';
import { listIfExists, readIfExists, unlinkIfExists } from '../support/files.ts';
import { whenFree } from '../support/mutex.ts';
import { isAbandoned, keepAlive, ownedName } from '../support/owner.ts';
import { createFile } from '../support/write.ts';
import { initStore, type Store, storeOf } from './store.ts';

/** Runs `action` while `gc` leaves these digests alone, or with `'all'` the whole store. */
export async function withClaim<T>(
  context: Context,
  digests: readonly string[] | 'all',
  action: () => T | Promise<T>,
): Promise<T> {
  const store = storeOf(context.home);
  const file = join(store.claims, ownedName());
  const stop = keepAlive(file);
  try {
    // A store that we cannot write is still worth reading.
    unless(UNWRITABLE, () => {
      initStore(store);
      createFile(file, [digests].flat().join('\n'));
    });
    await whenFree(context, collectorMutex(store));
    return await action();
  } finally {
    stop();
    unless(UNWRITABLE, () => unlinkIfExists(file));
  }
}

/** Every digest that a living process has claimed, with `all` among them if one has claimed everything. */
export function readClaims(store: Store): Set<string> {
  const files = listIfExists(store.claims).map((name) => join(store.claims, name));
  return new Set(
    files.flatMap((file) => (isAbandoned(file) ? [] : (readIfExists(file)?.toString().split('\n') ?? []))),
  );
}

export function collectorMutex(store: Store): string {
  return join(store.mutexes, 'gc');
}
