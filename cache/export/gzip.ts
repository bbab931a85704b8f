// The output of Node's zlib differs between its releases and between processors, and an image's digest would with it.
import { Deflate } from 'pako';

export async function* gzip(source: AsyncIterable<Buffer>): AsyncGenerator<Uint8Array> {
  const deflate = new Deflate({ gzip: true });
  const output: Uint8Array[] = [];
  deflate.onData = (chunk) => output.push(chunk);
  for await (const chunk of source) {
    deflate.push(chunk);
    yield* output.splice(0);
  }
  deflate.push(new Uint8Array(), true);
  yield* output;
}
