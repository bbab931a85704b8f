/** Maps a few items at a time. It waits for all that have started before it throws, so none is left running. */
export async function mapParallel<T, R>(items: Iterable<T>, action: (item: T) => Promise<R>): Promise<R[]> {
  const limit = (await import('p-limit')).default(8);
  const tasks = Array.from(items, (item) => limit(action, item));
  await Promise.allSettled(tasks);
  return Promise.all(tasks);
}
