// Routes a request: first its host and token are checked, then memory is tried. On a miss a PROPFIND goes to dav/, a file
// or download to get/, and the rest to express, which alone costs four times as much as a memory hit.
import type { IncomingMessage, RequestListener, ServerResponse } from 'node:http';
import type { Logger } from 'pino';
import { explain, hasCode } from '../support/error.ts';
import { LIMITS } from '../support/limits.ts';
import { inTurn } from '../support/pause.ts';
import { formatBytes } from '../support/text.ts';
import { checkToken, isValid, UNAUTHORIZED } from './access.ts';
import { noteArrival } from './changes.ts';
import { isConditional } from './conditions.ts';
import { createPropertySender } from './dav/propfind.ts';
import { createBulkSender, namesShownSet } from './get/bulk.ts';
import { createFileSender } from './get/files.ts';
import { createMemory } from './memory.ts';
import { createMetrics, READ_METHODS } from './metrics.ts';
import { pathPart } from './path.ts';
import { jsonReply, Refusal, type Reply, replyOf, send, textReply } from './reply.ts';
import { createReporter } from './report.ts';
import type { Scope } from './scope.ts';
import { createSupplyDesk, LOCK_BYTES, type Supply } from './supply.ts';
import type { Verdict } from './tokens.ts';
import { type AppOptions, createApp, locateFor } from './web/app.ts';

const ALLOW = { Allow: READ_METHODS.join(', ') };
// Class 1 has no locks, which is what makes macOS mount the share read-only.
const OPTIONS = replyOf(200, Buffer.alloc(0), { ...ALLOW, DAV: '1', 'MS-Author-Via': 'DAV' });
const HEALTH = jsonReply(200, { status: 'ok', service: 'skillmount' });
const READ_ONLY = new Refusal(405, 'this share is read-only', ALLOW);
// The cause names paths of this machine, so it goes to the log and not to the client.
const DAMAGED = textReply(500, 'the cache is damaged here; on the server, run: skillmount verify --repair');
const NO_UPSTREAM = textReply(502, 'this share cannot read the share or registry behind it; its log has the cause');
const FAILED = textReply(500, 'the server failed; its log has the cause');

const CLIENT_LEFT = [
  'ERR_STREAM_PREMATURE_CLOSE',
  'ERR_STREAM_DESTROYED',
  'ERR_STREAM_UNABLE_TO_PIPE',
  'ECONNRESET',
  'EPIPE',
];

export interface HandlerOptions extends AppOptions {
  supply: Supply;
  checkHost(request: IncomingMessage, verdict: Verdict): void;
  log: Logger;
  connections(): number;
}

export function createHandler(options: HandlerOptions): RequestListener {
  const { contents, publicUrl, tokens, checkHost, log, connections } = options;
  const desk = createSupplyDesk(options.supply, contents);
  const memory = createMemory(contents);
  const metrics = createMetrics(contents, memory, connections);
  const report = createReporter(log, metrics);
  const app = createApp(options, metrics);
  const sendBulk = createBulkSender(contents, memory);
  const sendFile = createFileSender(memory);
  const sendProperties = createPropertySender(contents, memory, publicUrl?.base ?? '');

  return (request, response) => {
    noteArrival();
    if (publicUrl) request.url = publicUrl.strip(request.url ?? '');
    try {
      const checked = checkToken(tokens, request);
      if (!(checked instanceof Promise)) route(request, response, checked);
      else checked.then((scope) => route(request, response, scope)).catch((error) => fail(response, error));
    } catch (error) {
      fail(response, error);
    }
  };

  function route(request: IncomingMessage, response: ServerResponse, scope: Verdict): void {
    checkHost(request, scope);
    if (isHealthCheck(request)) {
      answer(response, HEALTH);
      return;
    }
    if (!isValid(scope)) {
      report.miss(response, scope);
      throw UNAUTHORIZED;
    }
    const { method = '', url = '', headers } = request;
    if (method === 'POST' && ['/-/sets', '/-/bulk'].includes(pathPart(url))) {
      start(response, () => post(response, scope));
      return;
    }
    if (!READ_METHODS.includes(method)) throw READ_ONLY;
    const length = Number(headers['content-length'] ?? 0);
    if (length > LIMITS.requestBodyBytes.max) throw tooLarge(LIMITS.requestBodyBytes.max);
    if (method === 'OPTIONS') {
      answer(response, OPTIONS);
    } else if (method !== 'PROPFIND') {
      recallOr(response, scope, url, () => get(response, scope));
    } else if (length === 0 && headers['transfer-encoding'] === undefined) {
      propfind(response, scope, '');
    } else {
      readBody(request, LIMITS.requestBodyBytes.max)
        // Latin-1 keeps every byte, so the body can be part of a key.
        .then((body) => propfind(response, scope, body.toString('latin1')))
        .catch((error) => fail(response, error));
    }
  }

  /** A download may carry the lock too, since behind a load balancer it can reach a replica that has not seen it. */
  async function post(response: ServerResponse, scope: Scope): Promise<void> {
    const request = response.req;
    const { url = '' } = request;
    const lock = await readBody(request, LOCK_BYTES);
    const isDownload = pathPart(url) === '/-/bulk';
    if (isDownload && namesShownSet(contents, scope, url)) return sendBulk(response, scope);
    const { reply, set } = await desk.post(response, scope, lock);
    if (isDownload && (set || reply.status === 404)) return sendBulk(response, scope);
    if (set) contents.markHandedOut(scope, set, request.socket.remoteAddress);
    send(response, reply);
  }

  async function get(response: ServerResponse, scope: Scope): Promise<void> {
    const request = response.req;
    const { url = '' } = request;
    if (pathPart(url) === '/-/bulk') return sendBulk(response, scope);
    const { resource, owner } =
      (pathPart(url).startsWith('/-') ? undefined : locateFor(request, contents, scope)) ?? {};
    return resource?.kind === 'file' ? sendFile(response, scope, resource, owner) : app(response, scope);
  }

  function propfind(response: ServerResponse, scope: Scope, body: string): void {
    const { url, headers } = response.req;
    // Neither a header nor a target can hold a line break, so no two requests share a key, and no GET has this one.
    const key = `${url}\n${headers.depth ?? 'infinity'}\n${body}`;
    recallOr(response, scope, key, () => sendProperties(response, scope, body, key));
  }

  function recallOr(response: ServerResponse, scope: Scope, key: string, workOut: () => Promise<void>): void {
    const reply = isConditional(response.req.headers) ? undefined : memory.recall(scope, key);
    if (reply) {
      send(response, reply);
      report.hit(response.req, reply.status);
    } else {
      start(response, () => desk.readThrough(response, scope)?.then(workOut) ?? workOut());
    }
  }

  function start(response: ServerResponse, work: () => Promise<void>): void {
    report.miss(response);
    const attempt = async () => {
      try {
        if (!response.req.socket.destroyed) await work();
      } catch (error) {
        fail(response, error);
      }
    };
    const begin = () => inTurn(attempt);
    // A pipelined response has no socket until those before it are sent. Node never closes it if the client leaves
    // before then, so work that had begun would hold its files for good.
    if (response.socket) begin();
    else response.once('socket', begin);
  }

  function answer(response: ServerResponse, reply: Reply): void {
    report.miss(response);
    send(response, reply);
  }

  function fail(response: ServerResponse, error: unknown): void {
    if (hasCode(error, ...CLIENT_LEFT)) return;
    if (!(error instanceof Refusal)) report.failure(response.req, explain(error));
    // A response that has begun is cut off, so that the client cannot take it for whole.
    if (response.headersSent) response.destroy();
    else if (error instanceof Refusal) answer(response, error.reply);
    else if (hasCode(error, 'unreachable', 'denied')) answer(response, NO_UPSTREAM);
    else answer(response, hasCode(error, 'integrity') ? DAMAGED : FAILED);
  }
}

function isHealthCheck({ method, url = '' }: IncomingMessage): boolean {
  return url.startsWith('/-/health') && pathPart(url) === '/-/health' && (method === 'GET' || method === 'HEAD');
}

function readBody(request: IncomingMessage, limit: number): Promise<Buffer> {
  return new Promise((resolve, reject) => {
    const chunks: Buffer[] = [];
    let size = 0;
    request.on('data', (chunk: Buffer) => {
      size += chunk.length;
      if (size > limit) reject(tooLarge(limit));
      else chunks.push(chunk);
    });
    request.on('end', () => resolve(Buffer.concat(chunks))).on('error', reject);
  });
}

function tooLarge(limit: number): Refusal {
  return new Refusal(413, `the request's body is past the limit of ${formatBytes(limit).replace('.0', '')}`);
}
