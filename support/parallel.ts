/** Maps a few items at a time. It waits for all that have started before it throws, so none is left running. */
export async function mapParallel<T, R>(items: Iterable<T>, action: (item: T) => Promise<R>): Promise<R[]> {
  const limit = (await import('p-limit')).default(8);
  const results = await Promise.allSettled(Array.from(items, (item) => limit(action, item)));
  return results.map((result) => {
    if (result.status === 'rejected') throw result.reason;
    return result.value;
  });
}
