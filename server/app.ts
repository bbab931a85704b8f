import type { IncomingMessage, ServerResponse } from 'node:http';
import express, { type Request, type Response } from 'express';
import type { Grant } from './access.ts';
import { sendBulk } from './bulk.ts';
import type { Contents } from './contents.ts';
import { locate } from './entries.ts';
import { createFileSender } from './files.ts';
import type { Memory } from './memory.ts';
import type { Metrics } from './metrics.ts';
import { parsePath } from './path.ts';
import { NOT_FOUND, Refusal, replyOf, send } from './reply.ts';

export type App = (
  request: IncomingMessage,
  response: ServerResponse,
  grant: Grant,
  fail: (error: unknown) => void,
) => void;

/** Every GET and HEAD that is not a memory hit. */
export function createApp(contents: Contents, memory: Memory, { registry }: Metrics): App {
  const sendFile = createFileSender(memory);
  const app = express().disable('x-powered-by').enable('case sensitive routing');
  const grants = new WeakMap<IncomingMessage, Grant>();
  const granted = (handle: (grant: Grant, request: Request, response: Response) => Promise<void>) => {
    return (request: Request, response: Response) => handle(grants.get(request) as Grant, request, response);
  };

  app.get(
    '/-/bulk',
    granted((grant, request, response) => sendBulk(contents, grant, request, response)),
  );
  app.get(
    '/-/metrics',
    granted(async (grant, _request, response) => {
      if (grant.set) throw new Refusal(403, 'metrics need the full token, not a set token');
      const headers = { 'Content-Type': registry.contentType, 'Cache-Control': 'no-store' };
      send(response, replyOf(200, Buffer.from(await registry.metrics()), headers));
    }),
  );
  app.use(
    granted(async (grant, request, response) => {
      const { entry, owner } = locate(contents, grant, request.url);
      if (entry.kind === 'file') return sendFile(request, response, { grant, entry, owner });
      throw NOT_FOUND;
    }),
  );

  return (request, response, grant, fail) => {
    // Express would fail on a malformed path in its own way.
    parsePath(request.url ?? '');
    grants.set(request, grant);
    app(request as Request, response as Response, (error) => fail(error ?? NOT_FOUND));
  };
}
