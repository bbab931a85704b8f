// The cache, the tokens and the settings change under a running server. A file watcher would report that too late for a
// request that follows at once, and not at all on a network file system. So the server checks their change times itself.
// One check serves all the requests of one round of the event loop, because they were all sent before the round began.
import { statSync } from 'node:fs';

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
  let known: { stamp: string | undefined; value: T } | undefined;
  let lookedAt = 0;
  return () => {
    if (known && lookedAt === arrivals) return known.value;
    const stamp = stampOf(path);
    if (!known || stamp === undefined || stamp !== known.stamp) known = { stamp, value: read() };
    lookedAt = arrivals;
    return known.value;
  };
}

/** Gives no stamp just after a change, because the file system's clock is coarse and could give a second change the same time. */
function stampOf(path: string): string | undefined {
  const now = Date.now();
  const stats = statSync(path, { bigint: true, throwIfNoEntry: false });
  if (!stats) return 'missing';
  const changed = Number(stats.ctimeNs) / 1e6;
  const tick = stats.ctimeNs % 1_000_000_000n === 0n ? 2000 : 25;
  return Math.abs(now - changed) < tick ? undefined : `${stats.ino} ${stats.ctimeNs}`;
}
