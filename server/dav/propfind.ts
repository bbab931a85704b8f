import type { IncomingMessage, ServerResponse } from 'node:http';
import { LRUCache } from 'lru-cache';
import { withPauses } from '../../support/pause.ts';
import { checkConditions } from '../conditions.ts';
import type { Contents } from '../contents.ts';
import { joined, type Memory, REPLY_BYTES } from '../memory.ts';
import { Refusal, type Reply, replyOf, send, sendPieces, XML } from '../reply.ts';
import { locate, type Resource } from '../resources.ts';
import type { Scope } from '../scope.ts';
import { sharingWork } from '../shared-work.ts';
import { createRenderer, DECLARATION, SLICE_BYTES } from './multistatus.ts';
import { parseQuery } from './query.ts';

const HEADERS = { 'Content-Type': XML };

const INFINITE = new Refusal(
  403,
  `${DECLARATION}<D:error xmlns:D="DAV:"><D:propfind-finite-depth/></D:error>`,
  HEADERS,
);

/** Answers a PROPFIND that is not in memory, and keeps the answer under `key`. Its `body` is given as Latin-1. */
export function createPropertySender(contents: Contents, memory: Memory, base: string) {
  // A client sends the same body every time.
  const renderers = new LRUCache<string, ReturnType<typeof createRenderer>>({
    max: 16,
    memoMethod: (body) => createRenderer(parseQuery(Buffer.from(body, 'latin1')), base),
  });
  const shared = sharingWork<Reply>();
  return async (response: ServerResponse, scope: Scope, body: string, key: string): Promise<void> => {
    const request = response.req;
    const found = locate(contents, scope, request.url ?? '');
    const keep = memory.keeper(scope, key, found.owner);
    const renderer = await renderers.memo(body);
    const names = namesToList(request, found.resource);
    checkConditions(request, found.resource);
    const pieces = renderer.multistatus(found, names);
    const bytes = names.length * renderer.resourceBytes;
    if (bytes > REPLY_BYTES) return sendPieces(response, 207, HEADERS, pieces);
    const finish = (rendered: Buffer[]) => keep(replyOf(207, joined(rendered), HEADERS));
    if (bytes < SLICE_BYTES) return send(response, finish([...pieces]));
    const reply = await shared(`${scope.id} ${found.resource.etag} ${key}`, async () => {
      const rendered: Buffer[] = [];
      for await (const piece of withPauses(pieces)) rendered.push(piece);
      return finish(rendered);
    });
    send(response, reply);
  };
}

function namesToList({ headers }: IncomingMessage, resource: Resource): readonly string[] {
  const depth = String(headers.depth ?? 'infinity').toLowerCase();
  if (!/^(0|1|infinity)$/.test(depth)) throw new Refusal(400, 'Depth must be 0 or 1');
  if (resource.kind === 'file' || depth === '0') return [];
  if (depth === 'infinity') throw INFINITE;
  return resource.names();
}
