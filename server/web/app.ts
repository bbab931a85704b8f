import type { IncomingMessage, ServerResponse } from 'node:http';
import { pipeline } from 'node:stream/promises';
import express, { type Request, type Response } from 'express';
import { type Digest, isDigest } from '../../cache/digest.ts';
import type { Audit } from '../audit.ts';
import type { Contents } from '../contents.ts';
import { sendBulk, sendSetTar } from '../get/bulk.ts';
import type { Metrics } from '../metrics.ts';
import { batched } from '../pace.ts';
import { parsePath } from '../path.ts';
import type { PublicUrl } from '../public-url.ts';
import { jsonReply, NOT_FOUND, Refusal, replyOf, send } from '../reply.ts';
import { locate } from '../resources.ts';
import { type Scope, showsEverything } from '../scope.ts';
import type { Tokens } from '../tokens.ts';
import { policyFacts, setFacts } from './facts.ts';
import { PAGE_HEADERS, type Page, renderPage } from './layout.ts';
import { folderPage, homePage, setPage, skillPage, type Visit } from './pages.ts';

export type App = (request: IncomingMessage, response: ServerResponse, scope: Scope) => Promise<void>;

export interface AppOptions {
  contents: Contents;
  audit: Audit;
  publicUrl: PublicUrl | undefined;
  tokens: Tokens | undefined;
}

/** Every read of what is not a file of the share: pages, tars, the metrics, and the facts that replicas ask for. */
export function createApp({ contents, audit, publicUrl, tokens }: AppOptions, { registry }: Metrics): App {
  const base = publicUrl?.base ?? '';
  const scopeOf = (response: Response): Scope => response.locals.scope;
  const visit = (response: Response): Visit => {
    const { protocol, host = 'localhost' } = response.req;
    return { contents, scope: scopeOf(response), base, origin: publicUrl?.url ?? `${protocol}://${host}` };
  };
  const setIn = ({ set }: { set: string }, response: Response): Digest => {
    if (isDigest(set) && contents.shows(scopeOf(response), 'sets', set)) return set;
    throw NOT_FOUND;
  };
  const sendPage = async (response: Response, page: Page) => {
    response.writeHead(200, PAGE_HEADERS);
    await pipeline(response.req.method === 'HEAD' ? [] : batched(renderPage(page, base)), response);
  };

  const app = express().disable('x-powered-by').enable('case sensitive routing');
  app.get(['/', '/-/'], (_, response) => sendPage(response, homePage(visit(response))));
  app.get('/-/sets/:set.tar', ({ params, method, socket }, response) => {
    const set = setIn(params, response);
    if (method === 'GET') audit.handedOut(scopeOf(response), set, socket.remoteAddress);
    contents.markServed(scopeOf(response), set);
    return sendSetTar(contents, set, response);
  });
  app.get('/-/sets/:set.json', ({ params }, response) =>
    send(response, jsonReply(200, setFacts(contents, scopeOf(response), setIn(params, response)))),
  );
  app.get('/-/sets/:set', ({ params }, response) =>
    sendPage(response, setPage(visit(response), setIn(params, response))),
  );
  app.get('/-/sets/:set/:name', ({ params }, response) =>
    sendPage(response, skillPage(visit(response), setIn(params, response), params.name)),
  );
  app.all('/-/bulk', (request, response) => sendBulk(contents, scopeOf(response), request, response));
  app.get('/-/policy', (_, response) =>
    send(response, jsonReply(200, policyFacts(contents, scopeOf(response), tokens?.revoked() ?? new Set()))),
  );
  app.get('/-/metrics', async (_, response) => {
    if (!showsEverything(scopeOf(response))) throw new Refusal(403, 'metrics need a token that shows everything');
    const headers = { 'Content-Type': registry.contentType, 'Cache-Control': 'no-store' };
    send(response, replyOf(200, Buffer.from(await registry.metrics()), headers));
  });
  app.use((request, response) => {
    const { names, resource } = locate(contents, scopeOf(response), request.url);
    if (resource.kind !== 'folder') throw NOT_FOUND;
    return sendPage(response, folderPage(base, names, resource));
  });

  return (request, response, scope) =>
    new Promise((resolve, reject) => {
      // Express would fail on a malformed path in its own way.
      parsePath(request.url ?? '');
      const scoped = Object.assign(response.once('finish', resolve) as Response, { locals: { scope } });
      app(request as Request, scoped, (error) => reject(error ?? NOT_FOUND));
    });
}
