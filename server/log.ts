import type { IncomingMessage } from 'node:http';
import { type Logger, pino } from 'pino';
import { pathPart } from './path.ts';

export type LogLevel = 'debug' | 'info' | 'warn' | 'error' | 'silent';

/** A token, or a set token's signature. Digests are longer, and stay. */
const SECRET = /(?<![0-9a-f])[0-9a-f]{32,63}(?![0-9a-f])/gi;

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

/** All that is ever logged of a request: no header, no query, and no token that was pasted into the path. */
export function describeRequest({ method, url = '', socket }: IncomingMessage): object {
  const path = pathPart(url)
    .replace(SECRET, '[hidden]')
    .replace(/[^ -~]/g, encodeURIComponent);
  return { method, path, client: socket?.remoteAddress };
}
