import type { IncomingMessage, ServerResponse } from 'node:http';
import express, { type Response } from 'express';
import { type Digest, isDigest } from '../../cache/digest.ts';
import type { Contents } from '../contents.ts';
import { sendSetTar } from '../get/bulk.ts';
import type { Metrics } from '../metrics.ts';
import { parsePath, pathPart } from '../path.ts';
import type { PublicUrl } from '../public-url.ts';
import { jsonReply, NOT_FOUND, Refusal, replyOf, send, sendPieces } from '../reply.ts';
import { locate } from '../resources.ts';
import { type Scope, showsEverything } from '../scope.ts';
import type { Tokens } from '../tokens.ts';
import { cataloguePage } from './catalogue.ts';
import { policyFacts, setFacts } from './facts.ts';
import { PAGE_HEADERS, type Page, renderPage } from './layout.ts';
import { folderPage } from './pages/folder.ts';
import type { Provenance } from './provenance.ts';
import type { Visit } from './visit.ts';

export interface AppOptions {
  contents: Contents;
  publicUrl: PublicUrl | undefined;
  tokens: Tokens | undefined;
  provenance: Provenance;
}

/** Every read of what is not a file of the share: pages, tars, the metrics, and the facts that replicas ask for. */
export function createApp(options: AppOptions, { registry }: Metrics) {
  const { contents, publicUrl, tokens, provenance } = options;
  const base = publicUrl?.base ?? '';
  const scopeOf = (response: Response): Scope => response.locals.scope;
  const visit = (response: Response): Visit => {
    const { protocol, host = 'localhost', url } = response.req;
    const origin = publicUrl?.url ?? `${protocol}://${host}`;
    const query = new URLSearchParams(/\?(.*)/s.exec(url)?.[1]);
    return { contents, provenance, scope: scopeOf(response), auth: tokens !== undefined, base, origin, query };
  };
  const setIn = ({ set }: { set: string }, response: Response): Digest => {
    if (isDigest(set) && contents.shows(scopeOf(response), 'sets', set)) return set;
    throw NOT_FOUND;
  };
  const sendPage = (response: Response, page: Page) =>
    sendPieces(response, page.status ?? 200, PAGE_HEADERS, renderPage(page, base));

  const app = express().disable('x-powered-by').enable('case sensitive routing');
  app.get('/-/sets/:set.tar', ({ params, method, socket }, response) => {
    const set = setIn(params, response);
    if (method === 'GET') contents.markHandedOut(scopeOf(response), set, socket.remoteAddress);
    else contents.markServed(scopeOf(response), set);
    return sendSetTar(contents, set, response);
  });
  app.get('/-/sets/:set.json', ({ params }, response) =>
    send(response, jsonReply(200, setFacts(contents, scopeOf(response), setIn(params, response)))),
  );
  app.get('/-/policy', (_, response) =>
    send(response, jsonReply(200, policyFacts(contents, scopeOf(response), tokens?.revoked() ?? new Set()))),
  );
  app.get('/-/metrics', async (_, response) => {
    if (!showsEverything(scopeOf(response))) throw new Refusal(403, 'metrics need a token that shows everything');
    const headers = { 'Content-Type': registry.contentType, 'Cache-Control': 'no-store' };
    send(response, replyOf(200, Buffer.from(await registry.metrics()), headers));
  });
  app.use(async (request, response) => {
    const names = parsePath(request.url);
    const [first = '-', ...rest] = names;
    if (first === '-') return sendPage(response, await cataloguePage(visit(response), rest));
    const resource = locateFor(request, contents, scopeOf(response))?.resource;
    if (resource?.kind === 'folder') return sendPage(response, folderPage(base, names, resource));
    // A browser asked for a WebDAV path that is not there. The catalogue says why, or knows the short digest.
    return sendPage(response, { ...(await cataloguePage(visit(response), names)), status: 404 });
  });

  return (response: ServerResponse, scope: Scope) =>
    new Promise<void>((resolve, reject) => {
      const { url = '' } = response.req;
      // Express would fail on a malformed path in its own way, and gives an odd one to url.parse, which Node warns of.
      parsePath(url);
      const plain = pathPart(url) + (/^[^#]*?(\?[^#]*)/.exec(url)?.[1] ?? '');
      response.req.url = plain.replaceAll('\xa0', '%A0');
      const scoped = Object.assign(response.once('finish', resolve) as Response, { locals: { scope } });
      app(scoped.req, scoped, (error) => reject(error ?? NOT_FOUND));
    });
}

/** As {@link locate}, but gives nothing where a browser would be refused, so that it can be given a page. */
export function locateFor({ url = '', headers }: IncomingMessage, contents: Contents, scope: Scope) {
  try {
    return locate(contents, scope, url);
  } catch (error) {
    if (error === NOT_FOUND && /^text\/html,application\/xhtml/.test(headers.accept ?? '')) return undefined;
    throw error;
  }
}
