import { type RunningShare, type ServerOptions, startServer } from '../server/serve.ts';
import { type Options, withContext } from '../support/context.ts';

export type { RunningShare };

export interface ServeOptions extends Options, ServerOptions {}

/** Serves the cache as a read-only WebDAV share. Resolves once it listens; `close()` or `options.signal` stops it. */
export function serve(options: ServeOptions = {}): Promise<RunningShare> {
  return withContext(options, (context) => startServer(context, options));
}
