import type { IncomingMessage } from 'node:http';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Context } from '../../support/context.ts';
import { hasCode, SkillmountError } from '../../support/error.ts';
import { requestShare, type ShareAddress } from './request.ts';

export interface Client {
  context: Context;
  share: ShareAddress;
}

/** The pauses between attempts, in milliseconds: long enough in all for a share to restart. */
const PAUSES = [100, 300, 1000, 2000];
const BUSY = [408, 429, 500, 502, 503, 504];
/** What a share that is starting, restarting or behind a bad link looks like. A wrong name or certificate is not. */
const PASSING = [
  'ECONNREFUSED',
  'ECONNRESET',
  'EPIPE',
  'ETIMEDOUT',
  'EAI_AGAIN',
  'EHOSTUNREACH',
  'ENETUNREACH',
  'EAGAIN',
  'ENOENT',
];

/**
 * Gets a path and gives what `read` makes of the body, or nothing if the share does not show it. What fails in passing
 * is tried again from the start; `path` is asked anew each time.
 */
export async function get<T>(
  { context, share }: Client,
  path: () => string,
  read: (body: AsyncIterable<Buffer>, response: IncomingMessage) => Promise<T>,
): Promise<T | undefined> {
  for (let attempt = 0; ; attempt++) {
    let response: IncomingMessage | undefined;
    try {
      response = await requestShare(context, share, path(), { keepAlive: true });
      return isShown(share, response) ? await read(bodyOf(share, response), response) : undefined;
    } catch (error) {
      const pause = PAUSES[attempt];
      if (pause === undefined || !isTransient(error)) throw error;
      const asked = Math.min(1000 * Number(response?.headers['retry-after']) || 0, context.timeout);
      // Containers that started together should not come back together.
      await sleep(Math.max(asked, pause * (0.5 + Math.random() / 2)), undefined, { signal: context.signal });
    } finally {
      // Nothing happens to a response that was read to its end. Any other might never end.
      response?.destroy();
    }
  }
}

export function brokeOff(share: ShareAddress, cause?: unknown): SkillmountError {
  return new SkillmountError(
    'unreachable',
    `the answer from ${share.url} broke off${cause instanceof Error ? `: ${cause.message}` : ''}`,
    'try again; if it keeps happening, run on the server: skillmount verify --repair',
  );
}

/** A static server or CDN has many ways to say that a path is not there: S3's is 403 in XML, and a long query gets 414. */
function isShown({ url, token }: ShareAddress, { statusCode: status = 0, headers }: IncomingMessage): boolean {
  if (status === 401) {
    throw new SkillmountError(
      'denied',
      `the share at ${url} ${token ? 'refused the token' : 'needs a token'}`,
      'set SKILLMOUNT_TOKEN to what this prints on the server: skillmount token --set <digest>',
    );
  }
  if (status === 403 && headers['content-type']?.startsWith('text/plain')) {
    throw new SkillmountError(
      'denied',
      `the share at ${url} refused the request`,
      'check SKILLMOUNT_TOKEN; a share on loopback also needs to be told its name: skillmount serve --allow-host <name>',
    );
  }
  if (BUSY.includes(status)) {
    throw new SkillmountError('unreachable', `the share at ${url} answered ${status}`, "see the server's log");
  }
  if (status >= 300 && status < 400) {
    // Following it would let the share aim this machine's requests, and its token, anywhere.
    throw new SkillmountError(
      'not-found',
      `the share at ${url} redirects to ${headers.location?.split('?')[0]}`,
      'give the address that serves the files itself',
    );
  }
  return status === 200;
}

async function* bodyOf(share: ShareAddress, response: IncomingMessage): AsyncGenerator<Buffer> {
  try {
    yield* response;
  } catch (cause) {
    throw brokeOff(share, cause);
  }
}

function isTransient(error: unknown): boolean {
  if (!(error instanceof SkillmountError && error.code === 'unreachable')) return false;
  return error.cause === undefined || hasCode(error.cause, ...PASSING);
}
