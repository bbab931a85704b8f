import { pipeline } from 'node:stream';
import { createGunzip, type ZlibOptions } from 'node:zlib';
import { hasCode } from '../../../support/error.ts';
import { measured } from '../../../support/limits.ts';
import type { Client } from './get.ts';
import { untrue } from './receive.ts';
import { brokeOff } from './request.ts';

/** Each piece takes a round trip to another thread, so they are large. */
const PIECE_BYTES = 512 * 1024;
/** Room for what has arrived and waits to be unpacked. */
const SLACK_BYTES = 8 * 1024 * 1024;

/**
 * Unpacks a share's answer only as fast as it is read, so the reader's own bounds stop a bomb. An answer could also go
 * on for ever and unpack to nothing, so it may never be much larger than what it has given.
 */
export async function* gunzipped(client: Client, body: AsyncIterable<Buffer>): AsyncGenerator<Buffer> {
  let unpacked = 0;
  const packed = measured(body, (size) => {
    if (size > 2 * unpacked + SLACK_BYTES) throw untrue(client, 'compressed data that holds nothing');
  });
  // A failure of either stream reaches the loop below, as the error of the second.
  const stream = pipeline(
    packed,
    createGunzip({ chunkSize: PIECE_BYTES, readableHighWaterMark: 4 * PIECE_BYTES } as ZlibOptions),
    () => {},
  );
  try {
    for await (const piece of stream) {
      unpacked += piece.length;
      yield piece;
    }
  } catch (error) {
    if (hasCode(error, 'Z_BUF_ERROR')) throw brokeOff(client.share);
    throw hasCode(error, 'Z_DATA_ERROR') ? untrue(client, 'a broken archive') : error;
  }
}
