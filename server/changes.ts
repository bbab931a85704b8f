// The cache, the tokens and the settings change under a running server. A file watcher would report that too late for a
// request that follows at once, and not at all on a network file system. So the server checks their change times itself.
// One check serves all the requests of one round of the event loop, because they were all sent before the round began.
import { statSync } from 'node:fs';

type Stamp = { ino: number; ctimeMs: number };

const MISSING: Stamp = { ino: -1, ctimeMs: 0 };
const UNLESS_MISSING = { throwIfNoEntry: false };

let arrivals = 0;
let arriving = false;

/** To be called for each request, before anything that is followed is read. */
export function noteArrival(): void {
  if (arriving) return;
  arrivals += 1;
  arriving = true;
  setImmediate(() => {
    arriving = false;
  });
}

/** To be called after the server's own work has changed something, so that the request that waited for it sees that. */
export function noteChange(): void {
  arrivals += 1;
}

/** Gives a function that returns what `read` makes of `path`, and reads again only when `path` may have changed. */
export function following<T>(path: string, read: () => T): () => T {
  let known: { stamp: Stamp | undefined; value: T } | undefined;
  let lookedAt = 0;
  return () => {
    if (known && lookedAt === arrivals) return known.value;
    const now = Date.now();
    const stamp = statSync(path, UNLESS_MISSING) ?? MISSING;
    if (known?.stamp?.ctimeMs !== stamp.ctimeMs || known.stamp.ino !== stamp.ino) {
      // The file system's clock is coarse, and could give a second change the same time. So a fresh stamp is not kept.
      const isFresh = Math.abs(now - stamp.ctimeMs) < (stamp.ctimeMs % 1000 === 0 ? 2000 : 25);
      known = { stamp: isFresh ? undefined : stamp, value: read() };
    }
    lookedAt = arrivals;
    return known.value;
  };
}
