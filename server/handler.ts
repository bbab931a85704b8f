// The way of a request: host and token, then memory, then webdav-server for a PROPFIND and express for a GET.
// Express alone costs four times what a memory hit does, which is why it comes last.
import type { IncomingMessage, RequestListener, ServerResponse } from 'node:http';
import type { Logger } from 'pino';
import { explain, hasCode, SkillmountError } from '../support/error.ts';
import { LIMITS } from '../support/limits.ts';
import { type Grant, UNAUTHORIZED } from './access.ts';
import { createApp } from './app.ts';
import { isConditional } from './conditions.ts';
import type { Contents } from './contents.ts';
import { describeRequest } from './log.ts';
import { createMemory } from './memory.ts';
import { createMetrics, READ_METHODS } from './metrics.ts';
import { pathPart } from './path.ts';
import { createPropertySender } from './propfind.ts';
import { Refusal, type Reply, replyOf, send, textReply } from './reply.ts';

const ALLOW = { Allow: READ_METHODS.join(', ') };
// Class 1 has no locks, which is what makes macOS mount the share read-only.
const OPTIONS = replyOf(200, Buffer.alloc(0), { ...ALLOW, DAV: '1', 'MS-Author-Via': 'DAV' });
const HEALTH = textReply(200, JSON.stringify({ status: 'ok', service: 'skillmount' }), {
  'Content-Type': 'application/json',
});
const READ_ONLY = new Refusal(405, 'this share is read-only', ALLOW);
const TOO_LARGE = new Refusal(413, `the request is past the limit of ${LIMITS.requestBodyBytes.label}`);

export interface HandlerOptions {
  contents: Contents;
  gate(request: IncomingMessage): Grant | undefined;
  log: Logger;
  connections(): number;
}

export function createHandler({ contents, gate, log, connections }: HandlerOptions): RequestListener {
  const memory = createMemory(contents);
  const metrics = createMetrics(contents, memory, connections);
  const app = createApp(contents, memory, metrics);
  const sendProperties = createPropertySender(contents, memory);
  const logsHits = log.isLevelEnabled('debug');

  function route(request: IncomingMessage, response: ServerResponse): void {
    const { method = '', url = '', headers } = request;
    const grant = gate(request);
    const reads = method === 'GET' || method === 'HEAD';
    if (reads && url.includes('/-/health') && pathPart(url) === '/-/health')
      return void answer(request, response, HEALTH);
    if (!grant) throw UNAUTHORIZED;
    if (!READ_METHODS.includes(method)) throw READ_ONLY;
    const length = Number(headers['content-length'] ?? 0);
    if (length > LIMITS.requestBodyBytes.max) throw TOO_LARGE;
    if (method === 'OPTIONS') return void answer(request, response, OPTIONS);
    if (reads) {
      if (!recall(request, response, grant, url))
        app(request, response, grant, (error) => fail(request, response, error));
    } else if (length === 0 && headers['transfer-encoding'] === undefined) {
      propfind(request, response, grant, '');
    } else {
      readBody(request)
        .then((body) => propfind(request, response, grant, body))
        .catch((error) => fail(request, response, error));
    }
  }

  function propfind(request: IncomingMessage, response: ServerResponse, grant: Grant, body: string): void {
    // Neither a header nor a target can hold a line break, so no two requests share a key, and no GET has this one.
    const key = `${request.url}\n${request.headers.depth ?? 'infinity'}\n${body}`;
    if (recall(request, response, grant, key)) return;
    sendProperties(request, response, { grant, body, key }).catch((error) => fail(request, response, error));
  }

  /** Answers from memory, or else starts observing the slower answer that the caller will give. */
  function recall(request: IncomingMessage, response: ServerResponse, grant: Grant, key: string): boolean {
    const reply = isConditional(request.headers) ? undefined : memory.recall(grant, key);
    if (!reply) {
      observe(request, response);
      return false;
    }
    send(response, reply);
    metrics.countHit(request.method ?? '');
    if (logsHits) log.debug({ ...describeRequest(request), status: reply.status, from: 'memory' }, 'request');
    return true;
  }

  function answer(request: IncomingMessage, response: ServerResponse, reply: Reply): void {
    observe(request, response);
    send(response, reply);
  }

  const observed = new WeakSet<ServerResponse>();
  function observe(request: IncomingMessage, response: ServerResponse): void {
    if (observed.has(response)) return;
    observed.add(response);
    const started = performance.now();
    response.once('close', () => {
      const ms = performance.now() - started;
      // 499 is nginx's word for a client that left before its answer.
      const status = response.headersSent ? response.statusCode : 499;
      metrics.countMiss(request.method ?? '', status, ms / 1000);
      // A client that has sent no token yet is only asking how to sign in.
      const denied = (status === 401 && request.headers.authorization !== undefined) || status === 403;
      if (denied || logsHits) {
        log[denied ? 'warn' : 'debug'](
          { ...describeRequest(request), status, ms: Math.round(ms) },
          denied ? 'refused' : 'request',
        );
      }
    });
  }

  function fail(request: IncomingMessage, response: ServerResponse, thrown: unknown): void {
    if (
      hasCode(
        thrown,
        'ERR_STREAM_PREMATURE_CLOSE',
        'ERR_STREAM_DESTROYED',
        'ERR_STREAM_UNABLE_TO_PIPE',
        'ECONNRESET',
        'EPIPE',
      )
    )
      return;
    const reply = thrown instanceof Refusal ? thrown.reply : reportFailure(request, explain(thrown));
    // A response that has begun is cut off, so that the client cannot take it for whole.
    if (response.headersSent) response.destroy();
    else answer(request, response, reply);
  }

  /** The cause names paths of this machine, so it goes to the log and not to the client. */
  function reportFailure(request: IncomingMessage, error: unknown): Reply {
    const known = error instanceof SkillmountError ? error : undefined;
    metrics.countFailure(known?.code ?? 'bug');
    const details = known ? { code: known.code, hint: known.hint } : { err: error };
    log.error({ ...describeRequest(request), ...details }, known?.message ?? 'request failed');
    return known?.code === 'integrity'
      ? textReply(500, 'the cache is damaged here; on the server, run: skillmount verify --repair')
      : textReply(500, 'the server failed; its log has the cause');
  }

  return (request, response) => {
    try {
      route(request, response);
    } catch (error) {
      fail(request, response, error);
    }
  };
}

/** As Latin-1, which keeps every byte and can be part of a key. */
function readBody(request: IncomingMessage): Promise<string> {
  return new Promise((resolve, reject) => {
    let body = '';
    request.on('data', (chunk: Buffer) => {
      if (body.length <= LIMITS.requestBodyBytes.max) body += chunk.toString('latin1');
      if (body.length > LIMITS.requestBodyBytes.max) reject(TOO_LARGE);
    });
    request.on('end', () => resolve(body)).on('error', reject);
  });
}
