// Accepts just the tar that `packSkills` writes: regular files, each after at most one extended header. A general
// extractor skips padding and headers for as long as they keep coming.
import { Header } from 'tar/header';
import { Pax } from 'tar/pax';
import { paddingAfter, TAR_BLOCK } from '../../../cache/archive.ts';
import type { Content } from '../../../cache/draft.ts';
import { byteReader } from '../../../support/byte-reader.ts';
import type { Client } from './get.ts';
import { untrue } from './receive.ts';
import { brokeOff } from './request.ts';

/** Room for the longest path in an extended header, and for the zeros at an archive's end. */
const MOST_OVERHEAD = 32 * TAR_BLOCK;

export async function* readTar(
  client: Client,
  body: AsyncIterable<Buffer>,
): AsyncGenerator<{ name: string; content: Content }> {
  const input = byteReader(body, () => brokeOff(client.share));
  for (let extended: Pax | undefined; ; ) {
    const { nullBlock, type, path = '', size } = decode(client, await input.bytes(TAR_BLOCK));
    if (nullBlock) break;
    if (size === undefined) throw untrue(client, 'a broken archive');
    const name = String(extended?.path ?? path);
    if (type === 'ExtendedHeader' && !extended && size <= MOST_OVERHEAD) {
      extended = Pax.parse((await input.bytes(size)).toString());
    } else if (type === 'File') {
      extended = undefined;
      yield { name, content: input.body(size) };
    } else {
      throw untrue(client, `an entry that is not a file: ${name.slice(0, 200)}`);
    }
    await input.bytes(paddingAfter(size));
  }
  if (!(await input.endsWithin(MOST_OVERHEAD))) throw untrue(client, 'more than its indexes promise');
}

function decode(client: Client, block: Buffer): Header {
  try {
    return new Header(block);
  } catch {
    throw untrue(client, 'a broken archive');
  }
}
