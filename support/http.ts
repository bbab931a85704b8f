// The one HTTP client. Load it by dynamic import, where a request is made.
import { setTimeout as sleep } from 'node:timers/promises';
import type { Context } from './context.ts';
import { hasCode, SkillmountError } from './error.ts';
import { connectionFor, proxyFor, type Route } from './http-route.ts';
import { checkLimit, type Limit, measured } from './limits.ts';

export interface HttpRequest extends Pick<Route, 'socketPath' | 'trust'> {
  /** A function is called anew for each attempt. A user name and password in the URL are not sent. */
  url: string | (() => string);
  method?: string;
  headers?: Record<string, string>;
  /** A stream is given as a function, since a retry or a redirect sends it again. */
  body?: string | Buffer | (() => AsyncIterable<Buffer>);
  /** Whether to follow a redirect to this URL. If not, `read` gets the redirect. Default: yes. */
  follow?: (target: URL) => boolean;
  /** Bounds the answer's body. Without one, `read` must do that itself. */
  limit?: Limit;
  /** By default a passing failure is tried again, except for silence, which has taken long enough already. */
  retry?: 'never' | 'even-silence';
  /** Makes the caller's error out of a failure of the network. `answered` means that the body broke off. */
  fail(cause: Error, answered: boolean): SkillmountError;
}

export interface HttpResponse {
  status: number;
  /** By their names in lower case. */
  headers: Record<string, string | undefined>;
  body: AsyncIterable<Buffer>;
}

type Read<T> = (response: HttpResponse) => T | Promise<T>;

/** The pauses between attempts, in milliseconds: long enough in all for a server to restart. */
const PAUSES = [100, 300, 1000, 2000];
export const BUSY = [408, 429, 500, 502, 503, 504];
/** What a server that is starting, restarting or behind a bad link looks like. A wrong name or certificate is not. */
const PASSING = /^(ECONN(REFUSED|RESET)|E(HOST|NET)UNREACH|EPIPE|ETIMEDOUT|EAI_AGAIN|EAGAIN|ENOENT|UND_ERR_SOCKET)$/;
const REDIRECTS = [301, 302, 303, 307, 308];
const MOST_REDIRECTS = 10;

/**
 * Sends a request, and gives what `read` makes of the answer, whatever its status. `read` is called again after a body
 * that broke off, or if it throws an `unreachable` error that has no cause. It gets a busy status only at the last attempt.
 */
export async function request<T>(context: Context, options: HttpRequest, read: Read<T>): Promise<T> {
  const pauses = PAUSES.slice(0, options.retry === 'never' ? 0 : context.retries);
  for (;;) {
    const pause = pauses.shift();
    let asked = 0;
    try {
      return await follow(context, options, (response) => {
        if (!(pause && BUSY.includes(response.status))) return read(response);
        asked = Math.min(1000 * Number(response.headers['retry-after']) || 0, context.timeout);
        throw new SkillmountError('unreachable', 'the server is busy', 'try again');
      });
    } catch (error) {
      context.signal?.throwIfAborted();
      if (!pause || !isPassing(error, options)) throw error;
      context.trace(`trying again: ${(error as Error).message}`);
    }
    // Containers that started together should not come back together.
    await sleep(Math.max(asked, pause * (0.5 + Math.random() / 2)), undefined, { signal: context.signal });
  }
}

/** Whether a request failed because nothing came for the context's timeout. */
export function isSilence(cause: unknown): boolean {
  return hasCode(cause, 'SILENT');
}

function isPassing(error: unknown, { retry }: HttpRequest): boolean {
  if (!hasCode(error, 'unreachable')) return false;
  const { cause } = error as { cause?: NodeJS.ErrnoException };
  return isSilence(cause) ? retry === 'even-silence' : !cause || PASSING.test(cause.code ?? '');
}

async function follow<T>(context: Context, first: HttpRequest, read: Read<T>): Promise<T> {
  let options = first;
  let url = new URL(typeof first.url === 'string' ? first.url : first.url());
  for (let redirects = 0; ; redirects++) {
    const outcome = await exchange(context, url, options, async (response) => {
      const { status, headers } = response;
      const target = REDIRECTS.includes(status) && headers.location && URL.parse(headers.location, url.href);
      return target && first.follow?.(target) !== false ? { status, target } : { value: await read(response) };
    });
    if (!outcome.target) return outcome.value;
    const { status, target } = outcome;
    const refuse = (reason: string) => failure(first, new Error(reason), false);
    if (![url.protocol, 'https:'].includes(target.protocol))
      throw refuse(`it redirects from ${url.protocol}// to ${target.protocol}//`);
    if (redirects === MOST_REDIRECTS) throw refuse(`it redirects more than ${MOST_REDIRECTS} times`);
    if (target.origin !== url.origin)
      options = { ...without(options, /^(authorization|cookie)$/i), socketPath: undefined };
    // Browsers make a GET of a POST after a 301 or 302 as well, which would break a git repository that has moved.
    if (status === 303 && options.method !== 'HEAD')
      options = { ...without(options, /^content-/i), method: 'GET', body: undefined };
    url = target;
  }
}

/** One request and its answer. Everything that skillmount sends over HTTP passes through here. */
async function exchange<T>(context: Context, url: URL, options: HttpRequest, read: Read<T>): Promise<T> {
  const { signal, timeout } = context;
  const { method = 'GET', body, limit, socketPath, trust, retry } = options;
  const proxy = socketPath ? undefined : proxyFor(url, context.env);
  const subject = `${method} ${socketPath ? `unix:${socketPath}:` : url.origin}${url.pathname}`;
  context.trace(subject + (proxy ? ` through ${proxy.host}` : ''));
  // The server may have closed a kept connection, so a request that gets one attempt makes its own.
  const connection = await connectionFor({ proxy, socketPath, trust }, retry !== 'never');
  signal?.throwIfAborted();
  const abort = () => connection.close(signal?.reason);
  const silence = () =>
    connection.close(Object.assign(new Error(`silent for ${timeout / 1000} s`), { code: 'SILENT' }));
  const timer = setTimeout(silence, timeout);
  signal?.addEventListener('abort', abort);
  let ended = false;

  const failed = (error: unknown, answered: boolean) => {
    signal?.throwIfAborted();
    const cause = (connection.signal.reason ?? error) as Error;
    if (proxy) cause.message += ` (through the proxy at ${proxy.host})`;
    return failure(options, cause, answered);
  };
  async function* received(stream: AsyncIterable<Buffer>): AsyncGenerator<Buffer> {
    try {
      yield* stream;
      ended = true;
    } catch (error) {
      throw failed(error, true);
    }
  }
  const progress = (size: number) => {
    timer.refresh();
    if (limit) checkLimit(limit, size, `the answer from ${url.origin}`);
  };

  try {
    const sent = typeof body === 'function' ? measured(body(), () => timer.refresh()) : body;
    const answer = await connection
      .send(url, { method, headers: { 'user-agent': 'skillmount', ...options.headers }, body: sent })
      .catch((error) => Promise.reject(failed(error, false)));
    const headers = Object.fromEntries(
      Object.entries(answer.headers).map(([name, value]) => [name, [value].flat().join(', ')]),
    );
    context.trace(`${subject} answered ${answer.statusCode}`);
    progress(method === 'HEAD' ? 0 : Number(headers['content-length']));
    return await read({ status: answer.statusCode, headers, body: measured(received(answer.body), progress) });
  } finally {
    clearTimeout(timer);
    signal?.removeEventListener('abort', abort);
    // An answer that was not read to its end might never end.
    if (ended) connection.keep();
    else connection.close();
  }
}

/** Before an answer, the cause decides whether to try again. A body that breaks off is worth it for any but silence. */
function failure({ fail }: HttpRequest, cause: Error, answered: boolean): SkillmountError {
  return Object.assign(fail(cause, answered), { cause: answered && !isSilence(cause) ? undefined : cause });
}

function without(options: HttpRequest, names: RegExp): HttpRequest {
  const kept = Object.entries(options.headers ?? {}).filter(([name]) => !names.test(name));
  return { ...options, headers: Object.fromEntries(kept) };
}
