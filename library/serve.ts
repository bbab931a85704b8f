import { keepRulesFresh } from '../placer/refresh.ts';
import { type RunningShare, type ServerOptions, startServer } from '../server/serve.ts';
import { type Options, withContext } from '../support/context.ts';

export type { RunningShare };

export interface ServeOptions extends Options, ServerOptions {}

/** Serves the cache as a read-only WebDAV share. Resolves once it listens; `close()` or `options.signal` stops it. */
export function serve(options: ServeOptions = {}): Promise<RunningShare> {
  return withContext(options, async (context) => {
    const share = await startServer(context, options);
    const running = new AbortController();
    share.closed.then(() => running.abort());
    keepRulesFresh({ ...context, signal: running.signal }).catch((error) =>
      context.warn(`ignore rules are no longer refreshed: ${error}`),
    );
    return share;
  });
}
