// Joins the server, which knows only the cache, to the settings, the sources and the share behind it.
import { createLog, type LogLevel } from '../server/report.ts';
import { type RunningShare, type ServerOptions, startServer } from '../server/serve.ts';
import type { Context } from '../support/context.ts';
import { SkillmountError } from '../support/error.ts';
import { parsePrefix } from '../support/prefix.ts';
import { parseSize } from './gc.ts';
import { createProvenance } from './provenance.ts';
import { followPolicy } from './share/follow-policy.ts';
import { createSetMaker } from './share/make-set.ts';
import { readPrefixes } from './share/prefixes.ts';
import { createPuller } from './share/pull.ts';
import { keepWithin } from './share/trim.ts';
import { openUpstream, parseUpstream } from './share/upstream.ts';

export interface ShareOptions extends ServerOptions {
  /** On a miss, fetch from the sources under these prefixes, such as `github.com/acme`, with this machine's credentials. */
  pull?: readonly string[];
  /** On a miss, copy from this share or registry first. A share's token comes from `SKILLMOUNT_TOKEN`. */
  from?: string;
  /** Remove the least recently used sets and skills whenever the cache is larger than this, such as `5G`. */
  maxSize?: string;
  /** Takes the log, a line of JSON at a time. Default: no log. */
  log?: { write(line: string): void };
  logLevel?: LogLevel;
}

export async function serve(given: Context, options: ShareOptions): Promise<RunningShare> {
  const { from, maxSize } = options;
  const prefixes = checkShareOptions(given, options);
  const log = createLog(options.log, options.logLevel);
  // Work for clients never asks on the terminal, prints nothing there, and ends only once the requests have drained.
  const stop = new AbortController();
  const context: Context = {
    ...given,
    env: { ...given.env, SKILLMOUNT_SHARE_ONLY: undefined },
    interactive: false,
    blocking: false,
    signal: stop.signal,
    report() {},
    warn: (code, message) => log.warn({ code }, message),
  };
  const policy = followPolicy(context, log, from !== undefined);
  const puller = createPuller(context, log, prefixes);
  const trim = maxSize === undefined ? undefined : keepWithin(context, log, maxSize, puller);
  try {
    const upstream = from === undefined ? undefined : await openUpstream(context, log, from, trim);
    const makeSet = createSetMaker({ context, log, policy, puller, upstream, onGrowth: trim });
    const supply = { makeSet, copySet: upstream?.copySet };
    const share = await startServer(given, options, { log, policy, supply, provenance: createProvenance(context) });
    const closed = share.closed.then(() => stop.abort()).then(puller.close);
    trim?.();
    return { ...share, closed, close: () => share.close().then(() => closed) };
  } catch (error) {
    stop.abort();
    throw error;
  }
}

/** Refuses what `serve` cannot start with, and gives the prefixes of `pull`. */
export function checkShareOptions(context: Context, { pull = [], from, maxSize }: ShareOptions): string[] {
  if (maxSize !== undefined) parseSize(maxSize);
  if (from === '') throw new SkillmountError('usage', '--from is empty', 'give the address of a share or a registry');
  if (from) parseUpstream(context, from);
  context.settings.allow_sources?.forEach(parsePrefix);
  return readPrefixes(context, pull);
}
