// The output of Node's zlib differs between its releases and between processors, and an image's digest would with it.
import { Deflate } from 'pako';
import { pause } from '../../support/pause.ts';

const SLICE_BYTES = 64 * 1024;

export async function* gzip(source: AsyncIterable<Buffer>): AsyncGenerator<Uint8Array> {
  const deflate = new Deflate({ gzip: true });
  const output: Uint8Array[] = [];
  deflate.onData = (chunk) => output.push(chunk);
  for await (const chunk of source) {
    for (let at = 0; at < chunk.length; at += SLICE_BYTES) {
      deflate.push(chunk.subarray(at, at + SLICE_BYTES));
      await pause();
    }
    yield* output.splice(0);
  }
  deflate.push(new Uint8Array(), true);
  yield* output;
}
