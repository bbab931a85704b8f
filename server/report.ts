import type { IncomingMessage, ServerResponse } from 'node:http';
import { type Logger, pino } from 'pino';
import { SkillmountError } from '../support/error.ts';
import type { Metrics } from './metrics.ts';
import { pathPart } from './path.ts';
import type { Lapsed } from './tokens.ts';

export type LogLevel = 'debug' | 'info' | 'warn' | 'error' | 'silent';

/** Matches the machine's token, a set token's signature and a named token. Digests are longer, and stay in the log. */
const SECRET = /(?<![0-9a-f])[0-9a-f]{32,63}(?![0-9a-f])|eyJ[\w.-]+/gi;

/** One JSON object a line. With no destination, nothing is logged. */
export function createLog(destination: { write(line: string): void } | undefined, level: LogLevel = 'info'): Logger {
  return pino(
    {
      level: destination ? level : 'silent',
      base: undefined,
      timestamp: pino.stdTimeFunctions.isoTime,
      formatters: { level: (label) => ({ level: label }) },
    },
    destination ?? { write() {} },
  );
}

/** Tells the log and the metrics what became of each request. */
export function createReporter(log: Logger, metrics: Metrics) {
  const logsAll = log.isLevelEnabled('debug');
  const watched = new WeakSet<ServerResponse>();
  return {
    hit(request: IncomingMessage, status: number) {
      metrics.countHit(request.method ?? '');
      if (logsAll) log.debug({ ...describe(request), status, from: 'memory' }, 'request');
    },
    /** Any other request. It is reported when its response closes. */
    miss(response: ServerResponse, token?: Lapsed) {
      if (watched.has(response)) return;
      const request = response.req;
      const started = performance.now();
      watched.add(response);
      response.once('close', () => {
        const ms = performance.now() - started;
        // 499 is nginx's word for a client that left before its answer.
        const status = response.headersSent ? response.statusCode : 499;
        metrics.countMiss(request.method ?? '', status, ms / 1000);
        // A client that has sent no token yet is only asking how to sign in.
        const refused = status === 403 || (status === 401 && request.headers.authorization !== undefined);
        if (refused) log.warn({ ...describe(request), status, token: token?.name, cause: token?.lapsed }, 'refused');
        else if (logsAll) log.debug({ ...describe(request), status, from: 'store', ms: Math.round(ms) }, 'request');
      });
    },
    failure(request: IncomingMessage, error: unknown) {
      const known = error instanceof SkillmountError ? error : undefined;
      metrics.countFailure(known?.code ?? 'unexpected');
      const details = known ? { code: known.code, hint: known.hint } : { err: error };
      log.error({ ...describe(request), ...details }, known?.message ?? 'request failed');
    },
  };
}

/** All that is ever logged of a request: no header, no query, and no token that was pasted into the path. */
function describe({ method, url = '', socket }: IncomingMessage): object {
  const path = pathPart(url)
    .replace(SECRET, '[hidden]')
    .replace(/[^ -~]/g, encodeURIComponent);
  return { method, path, client: socket?.remoteAddress };
}
