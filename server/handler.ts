// Routes a request: first its host and token are checked, then memory is tried. On a miss a PROPFIND goes to dav/, a file
// to get/, and the rest to express. Express alone costs four times as much as a memory hit, so agents' reads avoid it.
import type { IncomingMessage, RequestListener, ServerResponse } from 'node:http';
import type { Logger } from 'pino';
import { explain, hasCode } from '../support/error.ts';
import { LIMITS } from '../support/limits.ts';
import { type Scope, UNAUTHORIZED } from './access.ts';
import { noteArrival } from './changes.ts';
import { isConditional } from './conditions.ts';
import type { Contents } from './contents.ts';
import { createPropertySender } from './dav/propfind.ts';
import { createFileSender } from './get/files.ts';
import { createMemory } from './memory.ts';
import { createMetrics, READ_METHODS } from './metrics.ts';
import { inTurn } from './pace.ts';
import { pathPart } from './path.ts';
import { Refusal, type Reply, replyOf, send, textReply } from './reply.ts';
import { createReporter } from './report.ts';
import { locate } from './resources.ts';
import { createApp } from './web/app.ts';

const ALLOW = { Allow: READ_METHODS.join(', ') };
// Class 1 has no locks, which is what makes macOS mount the share read-only.
const OPTIONS = replyOf(200, Buffer.alloc(0), { ...ALLOW, DAV: '1', 'MS-Author-Via': 'DAV' });
const HEALTH = textReply(200, JSON.stringify({ status: 'ok', service: 'skillmount' }), {
  'Content-Type': 'application/json',
});
const READ_ONLY = new Refusal(405, 'this share is read-only', ALLOW);
const TOO_LARGE = new Refusal(413, `the request is past the limit of ${LIMITS.requestBodyBytes.label}`);
// The cause names paths of this machine, so it goes to the log and not to the client.
const DAMAGED = textReply(500, 'the cache is damaged here; on the server, run: skillmount verify --repair');
const FAILED = textReply(500, 'the server failed; its log has the cause');

const CLIENT_LEFT = [
  'ERR_STREAM_PREMATURE_CLOSE',
  'ERR_STREAM_DESTROYED',
  'ERR_STREAM_UNABLE_TO_PIPE',
  'ECONNRESET',
  'EPIPE',
];

export interface HandlerOptions {
  contents: Contents;
  gate(request: IncomingMessage): Scope | undefined;
  log: Logger;
  connections(): number;
}

export function createHandler({ contents, gate, log, connections }: HandlerOptions): RequestListener {
  const memory = createMemory(contents);
  const metrics = createMetrics(contents, memory, connections);
  const report = createReporter(log, metrics);
  const app = createApp(contents, metrics);
  const sendFile = createFileSender(memory);
  const sendProperties = createPropertySender(contents, memory);

  return (request, response) => {
    noteArrival();
    try {
      route(request, response);
    } catch (error) {
      fail(response, error);
    }
  };

  function route(request: IncomingMessage, response: ServerResponse): void {
    const scope = gate(request);
    if (isHealthCheck(request)) {
      answer(response, HEALTH);
      return;
    }
    if (!scope) throw UNAUTHORIZED;
    const { method = '', url = '', headers } = request;
    if (!READ_METHODS.includes(method)) throw READ_ONLY;
    const length = Number(headers['content-length'] ?? 0);
    if (length > LIMITS.requestBodyBytes.max) throw TOO_LARGE;
    if (method === 'OPTIONS') {
      answer(response, OPTIONS);
    } else if (method !== 'PROPFIND') {
      recallOr(response, scope, url, () => get(response, scope));
    } else if (length === 0 && headers['transfer-encoding'] === undefined) {
      propfind(response, scope, '');
    } else {
      readBody(request)
        .then((body) => propfind(response, scope, body))
        .catch((error) => fail(response, error));
    }
  }

  async function get(response: ServerResponse, scope: Scope): Promise<void> {
    const request = response.req;
    const { url = '' } = request;
    const { resource, owner } = pathPart(url).startsWith('/-') ? {} : locate(contents, scope, url);
    return resource?.kind === 'file'
      ? sendFile(request, response, { scope, resource, owner })
      : app(request, response, scope);
  }

  function propfind(response: ServerResponse, scope: Scope, body: string): void {
    const request = response.req;
    // Neither a header nor a target can hold a line break, so no two requests share a key, and no GET has this one.
    const key = `${request.url}\n${request.headers.depth ?? 'infinity'}\n${body}`;
    recallOr(response, scope, key, () => sendProperties(request, response, { scope, body, key }));
  }

  function recallOr(response: ServerResponse, scope: Scope, key: string, workOut: () => Promise<void>): void {
    const reply = isConditional(response.req.headers) ? undefined : memory.recall(scope, key);
    if (reply) {
      send(response, reply);
      report.hit(response.req, reply.status);
    } else {
      report.miss(response.req, response);
      const start = () =>
        inTurn(() => response.req.socket.destroyed || workOut().catch((error) => fail(response, error)));
      // A pipelined response has no socket until those before it are sent. Node never closes it if the client leaves
      // before then, so work that had begun would hold its files for good.
      if (response.socket) start();
      else response.once('socket', start);
    }
  }

  function answer(response: ServerResponse, reply: Reply): void {
    report.miss(response.req, response);
    send(response, reply);
  }

  function fail(response: ServerResponse, error: unknown): void {
    if (hasCode(error, ...CLIENT_LEFT)) return;
    if (!(error instanceof Refusal)) report.failure(response.req, explain(error));
    // A response that has begun is cut off, so that the client cannot take it for whole.
    if (response.headersSent) response.destroy();
    else if (error instanceof Refusal) answer(response, error.reply);
    else answer(response, hasCode(error, 'integrity') ? DAMAGED : FAILED);
  }
}

function isHealthCheck({ method, url = '' }: IncomingMessage): boolean {
  return url.startsWith('/-/health') && pathPart(url) === '/-/health' && (method === 'GET' || method === 'HEAD');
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
