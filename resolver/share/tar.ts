// A reader for just the tar that `packSkills` writes: regular files, each after at most one extended header. A general
// one skips padding and headers for as long as they keep coming, and is slower on many small files.
import { TAR_BLOCK } from '../../cache/archive.ts';
import type { Content } from '../../cache/draft.ts';
import { brokeOff, type Client } from './get.ts';
import { untrue } from './receive.ts';

/** Room for the longest path in an extended header, and for the zeros at an archive's end. */
const MOST_OVERHEAD = 32 * TAR_BLOCK;

/** The caller reads each file's content to its end. Checksums are not looked at, as digests cover all that is used. */
export async function* readTar(
  client: Client,
  body: AsyncIterable<Buffer>,
): AsyncGenerator<{ name: string; content: Content }> {
  const input = readerOf(client, body);
  for (let longName: string | undefined; ; ) {
    const header = await input.bytes(TAR_BLOCK);
    if (header[0] === 0 && header.every((byte) => byte === 0)) break;
    const field = (start: number, length: number) =>
      header.toString('utf8', start, start + length).replace(/\0.*/s, '');
    const [type, size, prefix] = [field(156, 1), Number.parseInt(field(124, 12), 8), field(345, 155)];
    const name = longName ?? `${prefix && `${prefix}/`}${field(0, 100)}`;
    if (!(size >= 0)) throw untrue(client, 'a broken archive');
    if (type === 'x' && longName === undefined && size <= MOST_OVERHEAD) {
      longName = /^\d+ path=([^\n]*)/m.exec((await input.bytes(size)).toString())?.[1] ?? '';
    } else if (type === '0') {
      longName = undefined;
      yield { name, content: input.pieces(size) };
    } else {
      throw untrue(client, `an entry that is not a file: ${name.slice(0, 200)}`);
    }
    await input.bytes(-size & (TAR_BLOCK - 1));
  }
  if (!(await input.endsWithin(MOST_OVERHEAD))) throw untrue(client, 'more than its indexes promise');
}

function readerOf(client: Client, body: AsyncIterable<Buffer>) {
  const chunks = body[Symbol.asyncIterator]();
  let held: Buffer = Buffer.alloc(0);
  const refill = async () => {
    const { done, value } = await chunks.next();
    if (!done) held = value;
    return !done;
  };
  const take = (most: number) => {
    const piece = held.subarray(0, most);
    held = held.subarray(piece.length);
    return piece;
  };
  async function* pieces(size: number): AsyncGenerator<Buffer> {
    for (let left = size; left > 0; ) {
      if (held.length === 0 && !(await refill())) throw brokeOff(client.share);
      const piece = take(left);
      left -= piece.length;
      yield piece;
    }
  }
  return {
    pieces: (size: number): Content => (size <= held.length ? [take(size)] : pieces(size)),
    async bytes(size: number): Promise<Buffer> {
      if (size <= held.length) return take(size);
      const all: Buffer[] = [];
      for await (const piece of pieces(size)) all.push(piece);
      return Buffer.concat(all);
    },
    async endsWithin(limit: number): Promise<boolean> {
      for (let seen = held.length; seen <= limit; seen += held.length) if (!(await refill())) return true;
      return false;
    },
  };
}
