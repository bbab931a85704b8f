/**
 * Reads a stream of headers and bodies, such as a tar archive or `git cat-file --batch`, without holding a body.
 * `cutShort` makes the error for a stream that ends before a size that it gave.
 */
export function byteReader(stream: AsyncIterable<Buffer>, cutShort: () => Error) {
  const chunks = stream[Symbol.asyncIterator]();
  let held: Buffer = Buffer.alloc(0);
  /** How many bytes of the last body have not been read. */
  let unread = 0;

  async function fill(): Promise<boolean> {
    const { done, value } = await chunks.next();
    if (!done) held = held.length > 0 ? Buffer.concat([held, value]) : value;
    return !done;
  }

  function take(most: number): Buffer {
    const piece = held.subarray(0, most);
    held = held.subarray(piece.length);
    return piece;
  }

  async function* restOfBody(): AsyncGenerator<Buffer> {
    while (unread > 0) {
      if (held.length === 0 && !(await fill())) throw cutShort();
      const piece = take(unread);
      unread -= piece.length;
      yield piece;
    }
  }

  return {
    /** The next line, without its end. Empty at the end of the stream. */
    async line() {
      if (unread > 0) for await (const _ of restOfBody());
      while (!held.includes(10) && (await fill()));
      return take(held.indexOf(10) + 1)
        .toString()
        .trimEnd();
    },
    async bytes(size: number) {
      if (unread > 0) for await (const _ of restOfBody());
      while (held.length < size) if (!(await fill())) throw cutShort();
      return take(size);
    },
    /** The next `size` bytes, in pieces. What the caller does not read of them is skipped. */
    body(size: number): Iterable<Buffer> | AsyncIterable<Buffer> {
      if (size <= held.length) return [take(size)];
      unread = size;
      return restOfBody();
    },
    /** Whether no more than `limit` bytes are left. */
    async endsWithin(limit: number) {
      while (held.length <= limit) if (!(await fill())) return true;
      return false;
    },
  };
}
