import type { IncomingMessage, ServerResponse } from 'node:http';
import parseRanges from 'range-parser';
import { readVerified } from '../../cache/read.ts';
import { checkConditions, wantsRange } from '../conditions.ts';
import { joined, type Memory } from '../memory.ts';
import { type Headers, Refusal, replyOf, send, sendPieces } from '../reply.ts';
import { type FileResource, type Owner, typeOf } from '../resources.ts';
import type { Scope } from '../scope.ts';
import { BLOCK_BYTES, createRangeReader, type Range } from './blocks.ts';

/** A larger file is always streamed. */
const KEPT_FILE_BYTES = 2 * 1024 * 1024;

export type SendFile = (
  request: IncomingMessage,
  response: ServerResponse,
  found: { scope: Scope; resource: FileResource; owner: Owner | undefined },
) => Promise<void>;

/** GET and HEAD of a file. Conditions and ranges are decided here alone, whether the bytes are in memory or on disk. */
export function createFileSender(memory: Memory): SendFile {
  const readRange = createRangeReader();
  return async (request, response, { scope, resource, owner }) => {
    const { size } = resource.file;
    const validators = validatorsOf(resource);
    if (checkConditions(request, resource)) return void response.writeHead(304, validators).end();
    const range = wantsRange(request, resource) ? rangeOf(request.headers.range ?? '', size) : undefined;
    const { start, end } = range ?? { start: 0, end: size - 1 };
    const whole = { ...validators, ...contentHeaders(resource) };
    const status = range ? 206 : 200;
    const headers = {
      ...whole,
      ...(range && { 'Content-Range': `bytes ${start}-${end}/${size}` }),
      'Content-Length': String(end + 1 - start),
    };
    if (request.method === 'HEAD') return void response.writeHead(status, headers).end();

    const { url = '' } = request;
    let kept = memory.recall(scope, url);
    if (!kept && (size <= BLOCK_BYTES || (size <= KEPT_FILE_BYTES && memory.hasRoom(size)))) {
      const body = joined([...readVerified(resource.folder, resource.file)]);
      kept = memory.keeper(scope, url, owner)(replyOf(200, body, whole));
    }
    if (kept) return send(response, { status, headers, body: kept.body.subarray(start, end + 1) });
    await sendPieces(response, status, headers, await readRange(resource, { start, end }));
  };
}

function validatorsOf({ etag, modified }: FileResource): Headers {
  return {
    ETag: etag,
    'Last-Modified': new Date(modified).toUTCString(),
    'Cache-Control': 'private, max-age=31536000, immutable',
  };
}

function contentHeaders(resource: FileResource): Headers {
  return {
    'Content-Type': typeOf(resource),
    'Accept-Ranges': 'bytes',
    // A skill's HTML or SVG is shown with no scripts, no requests, and an origin that is not the share's.
    'Content-Security-Policy': "sandbox; default-src 'none'; style-src 'unsafe-inline'",
    'X-Content-Type-Options': 'nosniff',
  };
}

/** Nothing for a malformed header or for several ranges apart, which get the whole file, as HTTP allows. */
function rangeOf(header: string, size: number): Range | undefined {
  // The parser refuses a suffix that is longer than the file, which means all of it.
  const suffix = Number(/^bytes=-(\d+)$/i.exec(header)?.[1]);
  if (suffix > size) return size > 0 ? { start: 0, end: size - 1 } : undefined;
  const ranges = parseRanges(size, header, { combine: true });
  if (ranges === -1) throw new Refusal(416, 'the range is outside the file', { 'Content-Range': `bytes */${size}` });
  return Array.isArray(ranges) && ranges.length === 1 ? ranges[0] : undefined;
}
