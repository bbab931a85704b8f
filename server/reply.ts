import type { ServerResponse } from 'node:http';
import { pipeline } from 'node:stream/promises';
import { withPauses } from '../support/pause.ts';

const BATCH_BYTES = 64 * 1024;

export type Pieces = Iterable<Buffer> | AsyncIterable<Buffer>;
export type Headers = Record<string, string>;

/** A finished response. */
export interface Reply {
  status: number;
  headers: Headers;
  body: Buffer;
}

export const XML = 'application/xml; charset=utf-8';

/** A request that is answered with a 4xx. Not an Error: Finder and davfs2 ask for many names, and stacks are slow. */
export class Refusal {
  readonly reply: Reply;

  constructor(status: number, message: string, headers: Headers = {}) {
    this.reply = textReply(status, message, headers);
  }
}

/** A token gets this for everything outside its scope too, so it cannot tell what the cache holds. */
export const NOT_FOUND = new Refusal(404, 'not found');

export function textReply(status: number, message: string, headers: Headers = {}): Reply {
  return replyOf(status, Buffer.from(`${message}\n`), {
    'Content-Type': 'text/plain; charset=utf-8',
    'X-Content-Type-Options': 'nosniff',
    // A digest that is missing now may be published a moment later.
    'Cache-Control': 'no-store',
    ...headers,
  });
}

export function jsonReply(status: number, body: object, headers: Headers = {}): Reply {
  return textReply(status, JSON.stringify(body), { 'Content-Type': 'application/json', ...headers });
}

export function replyOf(status: number, body: Buffer, headers: Headers): Reply {
  return { status, body, headers: { 'Content-Length': `${body.length}`, ...headers } };
}

export function send(response: ServerResponse, { status, headers, body }: Reply): void {
  response.writeHead(status, headers);
  // Node takes a connection for idle once `end` is called, and a drain would cut off what is still to be sent.
  if (body.length > 64 * 1024) response.write(body, () => response.end());
  else response.end(body);
}

/** Sends a body as it is made, and only as fast as the client takes it. */
export function sendPieces(response: ServerResponse, status: number, headers: Headers, pieces: Pieces): Promise<void> {
  return pipeline(response.req.method === 'HEAD' ? [] : batched(pieces), response.writeHead(status, headers));
}

/** Joins small pieces, since each one written to a socket costs a system call. */
export async function* batched(pieces: Pieces): AsyncGenerator<Buffer> {
  let batch: Buffer[] = [];
  let size = 0;
  for await (const piece of withPauses(pieces)) {
    // A large piece goes by itself, since joining would copy it.
    if (size > 0 && piece.length >= BATCH_BYTES) {
      yield Buffer.concat(batch);
      [batch, size] = [[], 0];
    }
    batch.push(piece);
    size += piece.length;
    if (size < BATCH_BYTES) continue;
    yield batch.length === 1 ? piece : Buffer.concat(batch);
    [batch, size] = [[], 0];
  }
  if (size > 0) yield Buffer.concat(batch);
}
