import type { ServerResponse } from 'node:http';
import { LRUCache } from 'lru-cache';
import parseRanges from 'range-parser';
import { checkConditions, wantsRange } from '../conditions.ts';
import type { Memory } from '../memory.ts';
import { type Headers, Refusal, send, sendPieces } from '../reply.ts';
import { datesOf, type FileResource, type Owner, typeOf } from '../resources.ts';
import type { Scope } from '../scope.ts';
import { BLOCK_BYTES, createRangeReader, type Range, readSmallFile } from './blocks.ts';

/** A larger file is always streamed. */
const KEPT_FILE_BYTES = 2 * 1024 * 1024;

/** GET and HEAD of a file. Conditions and ranges are decided here alone, whether the bytes are in memory or on disk. */
export function createFileSender(memory: Memory) {
  const readRange = createRangeReader();
  const readBefore = new LRUCache<string, true>({ max: 20_000 });
  return async (response: ServerResponse, scope: Scope, resource: FileResource, owner?: Owner): Promise<void> => {
    const request = response.req;
    const { size, hash } = resource.file;
    const { url = '', method } = request;
    if (checkConditions(request, resource)) return void response.writeHead(304, validatorsOf(resource)).end();
    const range = wantsRange(request, resource) ? rangeOf(request.headers.range ?? '', size) : undefined;
    const { start, end } = range ?? { start: 0, end: size - 1 };
    const whole = headersOf(resource);
    const status = range ? 206 : 200;
    const headers = range
      ? { ...whole, 'Content-Range': `bytes ${start}-${end}/${size}`, 'Content-Length': `${end + 1 - start}` }
      : whole;
    if (method === 'HEAD') return void response.writeHead(status, headers).end();

    let reply = memory.recall(scope, url);
    if (!reply && (size <= BLOCK_BYTES || (size <= KEPT_FILE_BYTES && memory.hasRoom(size)))) {
      reply = { status: 200, headers: whole, body: readSmallFile(resource) };
      // A longer part of the hash would be a view of the whole index, and keep that in memory.
      const key = hash.slice(0, 12);
      // A mount asks for a file only once, and filling new memory takes longer than reading a small file again.
      if (size > BLOCK_BYTES || readBefore.has(key)) memory.keeper(scope, url, owner)(reply);
      else readBefore.set(key, true);
    }
    if (reply) return send(response, range ? { status, headers, body: reply.body.subarray(start, end + 1) } : reply);
    await sendPieces(response, status, headers, await readRange(resource, { start, end }));
  };
}

function validatorsOf(resource: FileResource): Headers {
  return {
    ETag: resource.etag,
    'Last-Modified': datesOf(resource).http,
    'Cache-Control': 'private, max-age=31536000, immutable',
  };
}

function headersOf(resource: FileResource): Headers {
  return Object.assign(validatorsOf(resource), {
    'Content-Type': typeOf(resource),
    'Content-Length': `${resource.file.size}`,
    'Accept-Ranges': 'bytes',
    // A skill's HTML or SVG is shown with no scripts, no requests, and an origin that is not the share's.
    'Content-Security-Policy': "sandbox; default-src 'none'; style-src 'unsafe-inline'",
    'X-Content-Type-Options': 'nosniff',
  });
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
