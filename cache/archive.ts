import { Readable } from 'node:stream';
import { Header } from 'tar/header';
import { Pax } from 'tar/pax';
import type { Digest } from './digest.ts';
import { type CacheView, fileMode, has, pathOf, readIndex, readSkillIndex } from './layout.ts';
import { readVerified } from './read.ts';

/** A file, or without `content` a folder. */
export interface ArchiveEntry {
  name: string;
  mode: number;
  size?: number;
  content?: Iterable<Buffer>;
}

export const TAR_BLOCK = 512;
const EPOCH = new Date(0);

/**
 * A tar stream that depends on the entries alone: no times, no owners. It fails, unfinished, if an entry's content does.
 * An exported image's digest covers these bytes, which is why the library's version is pinned.
 */
export function packTar(entries: Iterable<ArchiveEntry>): Readable {
  function* pieces(): Generator<Buffer> {
    for (const { name: path, mode, size = 0, content } of entries) {
      const block = Buffer.alloc(TAR_BLOCK);
      const header = new Header({
        path,
        mode,
        size,
        type: content ? 'File' : 'Directory',
        uid: 0,
        gid: 0,
        mtime: EPOCH,
      });
      const isNameTooOdd = header.encode(block);
      if (isNameTooOdd) yield new Pax({ path }).encode();
      yield block;
      yield* content ?? [];
      yield Buffer.alloc(paddingAfter(size));
    }
    yield Buffer.alloc(2 * TAR_BLOCK);
  }
  return Readable.from(pieces(), { objectMode: false, highWaterMark: 64 * 1024 });
}

/**
 * The bulk download: for each skill, `index/<digest>` and then `skills/<digest>/<path>` in the index's order. A skill
 * that the cache lacks is left out.
 */
export function packSkills(view: CacheView, digests: Iterable<Digest>): Readable {
  function* entries(): Generator<ArchiveEntry> {
    for (const digest of digests) {
      const files = has(view, 'skills', digest) && readSkillIndex(view, digest);
      if (!files) continue;
      const index = Buffer.from(readIndex(view, digest) ?? '');
      yield { name: `index/${digest}`, mode: 0o444, size: index.length, content: [index] };
      for (const file of files) {
        const content = readVerified(pathOf(view, 'skills', digest), file);
        yield { name: `skills/${digest}/${file.path}`, mode: fileMode(file), size: file.size, content };
      }
    }
  }
  return packTar(entries());
}

export function paddingAfter(size: number): number {
  return -size & (TAR_BLOCK - 1);
}
