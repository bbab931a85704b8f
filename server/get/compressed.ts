// The bulk download as a .tar.gz. Gzip members can be joined, so each skill is compressed by itself, once, kept in
// memory, and sent as it is for every set that holds the skill.
import { promisify } from 'node:util';
import { gzip, gzipSync } from 'node:zlib';
import pLimit from 'p-limit';
import { entriesOfSkills, TAR_END, tarOf } from '../../cache/archive.ts';
import { type Digest, totalSize } from '../../cache/digest.ts';
import { ignoring } from '../../support/error.ts';
import type { Contents } from '../contents.ts';
import { joined, type Memory, REPLY_BYTES } from '../memory.ts';
import { batched, replyOf } from '../reply.ts';
import type { Scope } from '../scope.ts';
import { sharingWork } from '../shared-work.ts';

/** How many skills are compressed at once. It leaves one of Node's four threads for other work. */
const AT_ONCE = 3;
const END = gzipSync(TAR_END);

/** The caller has checked that the scope shows each digest, at the moment when it is taken from `digests`. */
export function createCompressor(contents: Contents, memory: Memory) {
  const shared = sharingWork<Buffer | undefined>();
  const limit = pLimit(AT_ONCE);
  const keyOf = (digest: Digest) => `gzip ${digest}`;
  const piecesOf = (digest: Digest) => batched(tarOf(entriesOfSkills(contents.cache, [digest]), Buffer.alloc(0)));

  /** Gives nothing for a skill that memory has no room for. */
  async function compress(scope: Scope, digest: Digest): Promise<Buffer | undefined> {
    const size = ignoring(['integrity'], () => totalSize(contents.skill(digest).files));
    if (size === undefined || size > REPLY_BYTES || !memory.hasRoom(size)) return undefined;
    const keep = memory.keeper(scope, keyOf(digest), { area: 'skills', digest });
    const pieces = [];
    for await (const piece of piecesOf(digest)) pieces.push(piece);
    const member = await promisify(gzip)(Buffer.concat(pieces));
    return keep(replyOf(200, joined([member]), {})).body;
  }

  return async function* (scope: Scope, digests: Iterable<Digest>): AsyncGenerator<Buffer> {
    const ahead: { digest: Digest; kept: Buffer | Promise<Buffer | undefined> }[] = [];
    async function* send(most: number): AsyncGenerator<Buffer> {
      for (const { digest, kept } of ahead.splice(0, Math.max(0, ahead.length - most))) {
        const body = await kept;
        if (body) yield body;
        // Compressing a skill anew for each client would cost more than it saves, so level 0 only wraps it.
        else for await (const piece of piecesOf(digest)) yield gzipSync(piece, { level: 0 });
      }
    }
    for (const digest of digests) {
      // A skill that fails here is read again in its turn, and breaks the stream off at that point.
      const make = () => limit(compress, scope, digest).catch(() => undefined);
      ahead.push({ digest, kept: memory.recall(scope, keyOf(digest))?.body ?? shared(digest, make) });
      yield* send(AT_ONCE);
    }
    yield* send(0);
    yield END;
  };
}
