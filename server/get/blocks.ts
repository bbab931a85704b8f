// An index has one hash for a whole file, which says nothing about a range of it. So a large file is verified once,
// and a hash is noted for each block on the way. From then on any block can be checked by itself.
import { closeSync, openSync, readSync } from 'node:fs';
import { LRUCache } from 'lru-cache';
import pLimit from 'p-limit';
import { sha256 } from '../../cache/digest.ts';
import { damaged, readVerified } from '../../cache/read.ts';
import { ignoring, MISSING } from '../../support/error.ts';
import { withPauses } from '../../support/pause.ts';
import type { FileResource } from '../resources.ts';
import { sharingWork } from '../shared-work.ts';

/** One slow client holds about one block in memory. */
export const BLOCK_BYTES = 64 * 1024;

interface Block {
  start: number;
  size: number;
  hash: string;
}

/** The range includes both ends, as in HTTP. */
export interface Range {
  start: number;
  end: number;
}

/** Gives a function that reads part of a file, and never yields a byte that does not match the index. */
export function createRangeReader(): (resource: FileResource, range: Range) => Promise<Iterable<Buffer>> {
  const known = new LRUCache<string, Block[]>({ maxSize: 32_000, sizeCalculation: ({ length }) => length + 1 });
  const shared = sharingWork<Block[]>();
  const limit = pLimit(4);
  return async (resource, range) => {
    const path = `${resource.folder}/${resource.file.path}`;
    const blocks = known.get(resource.file.hash) ?? (await shared(path, () => limit(hashBlocks, resource)));
    known.set(resource.file.hash, blocks);
    return readRange(path, blocks, range);
  };
}

async function hashBlocks({ folder, file }: FileResource): Promise<Block[]> {
  const blocks: Block[] = [];
  let start = 0;
  for await (const chunk of withPauses(readVerified(folder, file))) {
    for (let at = 0; at < chunk.length; at += BLOCK_BYTES) {
      const bytes = chunk.subarray(at, at + BLOCK_BYTES);
      blocks.push({ start, size: bytes.length, hash: sha256(bytes) });
      start += bytes.length;
    }
  }
  return blocks;
}

function* readRange(path: string, blocks: readonly Block[], { start, end }: Range): Generator<Buffer> {
  for (const block of blocks) {
    if (block.start + block.size <= start || block.start > end) continue;
    const bytes = readBlock(path, block);
    yield bytes.subarray(Math.max(0, start - block.start), end + 1 - block.start);
  }
}

/** A small file is one block, whose hash the index has. The byte to spare shows whether the file has grown. */
export function readSmallFile({ folder, file: { path, size, hash } }: FileResource): Buffer {
  return readBlock(`${folder}/${path}`, { start: 0, size, hash }, 1);
}

/** Opens the file for this block alone, so that a slow client holds no descriptor. The buffer has memory of its own. */
function readBlock(path: string, { start, size, hash }: Block, spare = 0): Buffer {
  const bytes = ignoring([...MISSING, 'EISDIR'], () => {
    const fd = openSync(path, 'r');
    try {
      const room = Buffer.allocUnsafeSlow(size + spare);
      return room.subarray(0, readSync(fd, room, 0, room.length, start));
    } finally {
      closeSync(fd);
    }
  });
  if (!bytes || sha256(bytes) !== hash) throw damaged(path);
  return bytes;
}
