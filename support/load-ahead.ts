import { setTimeout as sleep } from 'node:timers/promises';

/** Long enough for the caller to start the program or request that it will wait for. */
const GAP_MS = 10;

/**
 * Loads modules that will be needed soon, while the caller waits for a download. Loading holds the event loop, so they
 * are loaded one at a time. A failure is left for the caller's own import to report.
 */
export async function loadAhead(...loaders: (() => Promise<unknown>)[]): Promise<void> {
  for (const load of loaders)
    await sleep(GAP_MS, undefined, { ref: false })
      .then(load)
      .catch(() => {});
}
