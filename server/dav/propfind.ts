import type { IncomingMessage, ServerResponse } from 'node:http';
import { pipeline } from 'node:stream/promises';
import { LRUCache } from 'lru-cache';
import { checkConditions } from '../conditions.ts';
import type { Contents } from '../contents.ts';
import { joined, type Memory, REPLY_BYTES } from '../memory.ts';
import { Refusal, type Reply, replyOf, send, XML } from '../reply.ts';
import { locate, type Resource } from '../resources.ts';
import type { Scope } from '../scope.ts';
import { sharingWork } from '../shared-work.ts';
import { createRenderer, DECLARATION, type Renderer } from './multistatus.ts';
import { parseQuery } from './query.ts';

const HEADERS = { 'Content-Type': XML };

const INFINITE = new Refusal(
  403,
  `${DECLARATION}<D:error xmlns:D="DAV:"><D:propfind-finite-depth/></D:error>`,
  HEADERS,
);

export interface Propfind {
  scope: Scope;
  /** As Latin-1, a character for each byte. */
  body: string;
  /** The key under which memory keeps the answer. */
  key: string;
}

export type SendProperties = (request: IncomingMessage, response: ServerResponse, asked: Propfind) => Promise<void>;

/** Answers a PROPFIND that is not in memory. */
export function createPropertySender(contents: Contents, memory: Memory, base: string): SendProperties {
  // A client sends the same body every time.
  const renderers = new LRUCache<string, Renderer>({
    max: 16,
    memoMethod: (body) => createRenderer(parseQuery(Buffer.from(body, 'latin1')), base),
  });
  const shared = sharingWork<Reply>();
  return async (request, response, { scope, body, key }) => {
    const found = locate(contents, scope, request.url ?? '');
    const renderer = renderers.memo(body);
    const names = namesToList(request, found.resource);
    checkConditions(request, found.resource);
    const pieces = renderer.multistatus(found, names);
    if (names.length * renderer.resourceBytes > REPLY_BYTES) {
      return pipeline(pieces, response.writeHead(207, HEADERS));
    }
    const keep = memory.keeper(scope, key, found.owner);
    const reply = await shared(`${scope.id} ${found.resource.etag} ${key}`, async () => {
      const rendered: Buffer[] = [];
      for await (const piece of pieces) rendered.push(piece);
      return keep(replyOf(207, joined(rendered), HEADERS));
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
