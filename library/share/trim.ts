import type { Logger } from 'pino';
import type { Context } from '../../support/context.ts';
import { gc, parseSize } from '../gc.ts';
import type { Puller } from './pull.ts';

/** Measuring reads the whole cache, so it waits until a burst of fetches is over. */
const DELAY_MS = 2000;
/** Other commands can add to the cache too. */
const EVERY_MS = 60 * 60_000;

/**
 * Keeps the cache and the puller's open sources together within `maxSize`, until the context's signal aborts. Call the
 * result when either has grown.
 */
export function keepWithin(context: Context, log: Logger, maxSize: string, puller: Puller): () => void {
  const most = parseSize(maxSize);
  let timer: NodeJS.Timeout | undefined;
  const collect = async () => {
    timer = undefined;
    try {
      // A busy share's cache is always full, so open sources that had only the room left over would never stay.
      const open = await puller.keepWithin(most / 2);
      const { sets, skills, bytes } = await gc(context, { maxSize: `${Math.floor(most - open)}B` });
      if (bytes > 0) log.info({ sets: sets.length, skills: skills.length, bytes }, 'collected');
    } catch (error) {
      if (!context.signal?.aborted) log.error({ err: error }, 'cannot collect');
    }
  };
  const soon = () => {
    timer ??= setTimeout(collect, DELAY_MS).unref();
  };
  const hourly = setInterval(soon, EVERY_MS).unref();
  context.signal?.addEventListener('abort', () => [timer, hourly].forEach(clearTimeout));
  return soon;
}
