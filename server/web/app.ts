import type { IncomingMessage, ServerResponse } from 'node:http';
import { pipeline } from 'node:stream/promises';
import express, { type Request, type Response } from 'express';
import { type Digest, isDigest } from '../../cache/digest.ts';
import type { Scope } from '../access.ts';
import type { Contents } from '../contents.ts';
import { sendBulk } from '../get/bulk.ts';
import type { Metrics } from '../metrics.ts';
import { batched } from '../pace.ts';
import { parsePath } from '../path.ts';
import { NOT_FOUND, Refusal, replyOf, send } from '../reply.ts';
import { locate } from '../resources.ts';
import { PAGE_HEADERS, type Page, renderPage } from './layout.ts';
import { folderPage, homePage, setPage, skillPage, type Visit } from './pages.ts';

export type App = (request: IncomingMessage, response: ServerResponse, scope: Scope) => Promise<void>;

/** Every GET and HEAD of what is not a file of the share: pages, the bulk download and the metrics. */
export function createApp(contents: Contents, { registry }: Metrics): App {
  const scopeOf = (response: Response): Scope => response.locals.scope;
  const visit = (response: Response): Visit => {
    const { protocol, host = 'localhost' } = response.req;
    return { contents, scope: scopeOf(response), origin: `${protocol}://${host}` };
  };

  const app = express().disable('x-powered-by').enable('case sensitive routing');
  app.get(['/', '/-/'], (_, response) => sendPage(response, homePage(visit(response))));
  app.get('/-/sets/:set', ({ params }, response) => sendPage(response, setPage(visit(response), setIn(params))));
  app.get('/-/sets/:set/:name', ({ params }, response) =>
    sendPage(response, skillPage(visit(response), setIn(params), params.name)),
  );
  app.get('/-/bulk', (request, response) => sendBulk(contents, scopeOf(response), request, response));
  app.get('/-/metrics', async (_, response) => {
    if (scopeOf(response).set) throw new Refusal(403, 'metrics need the full token, not a set token');
    const headers = { 'Content-Type': registry.contentType, 'Cache-Control': 'no-store' };
    send(response, replyOf(200, Buffer.from(await registry.metrics()), headers));
  });
  app.use((request, response) => {
    const { names, resource } = locate(contents, scopeOf(response), request.url);
    if (resource.kind !== 'folder') throw NOT_FOUND;
    return sendPage(response, folderPage(names, resource));
  });

  return (request, response, scope) =>
    new Promise((resolve, reject) => {
      // Express would fail on a malformed path in its own way.
      parsePath(request.url ?? '');
      const scoped = Object.assign(response.once('finish', resolve) as Response, { locals: { scope } });
      app(request as Request, scoped, (error) => reject(error ?? NOT_FOUND));
    });
}

function setIn({ set }: { set: string }): Digest {
  if (isDigest(set)) return set;
  throw NOT_FOUND;
}

async function sendPage(response: Response, page: Page): Promise<void> {
  response.writeHead(200, PAGE_HEADERS);
  await pipeline(response.req.method === 'HEAD' ? [] : batched(renderPage(page)), response);
}
