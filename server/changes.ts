// The store and the token change under a running server. A file watcher would report that too late for a request that
// follows at once, and not at all on a network file system. So they are looked at, but only once a turn of the event
// loop: the requests of one turn had all arrived before it began, and the busier the server, the more share one look.
import { statSync } from 'node:fs';

/** Gives a function that returns what `read` makes of `path`, and reads again only when `path` may have changed. */
export function following<T>(path: string, read: () => T): () => T {
  let known: { stamp: string | undefined; value: T } | undefined;
  let current = false;
  const expire = () => {
    current = false;
  };
  return () => {
    if (known && current) return known.value;
    const stamp = stampOf(path);
    if (!known || stamp === undefined || stamp !== known.stamp) known = { stamp, value: read() };
    current = true;
    setImmediate(expire);
    return known.value;
  };
}

/** Nothing while the last change is so recent that, on the file system's coarse clock, another could get its time. */
function stampOf(path: string): string | undefined {
  const now = Date.now();
  const stats = statSync(path, { throwIfNoEntry: false });
  if (!stats) return 'missing';
  const tick = stats.ctimeMs % 1000 === 0 ? 2000 : 25;
  return Math.abs(now - stats.ctimeMs) < tick ? undefined : `${stats.ino} ${stats.ctimeMs}`;
}
