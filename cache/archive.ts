import { Readable } from 'node:stream';
import { Header } from 'tar/header';
import { Pax } from 'tar/pax';
import { byteReader } from '../support/byte-reader.ts';
import { withPauses } from '../support/pause.ts';
import type { Digest } from './digest.ts';
import type { Content } from './draft.ts';
import { type CacheView, fileMode, has, pathOf, readIndex, readSkillIndex } from './layout.ts';
import { readVerified } from './read.ts';

/** A file, or without `content` a folder. */
export interface ArchiveEntry {
  name: string;
  mode: number;
  size?: number;
  content?: Iterable<Buffer>;
}

const TAR_BLOCK = 512;
export const TAR_END = Buffer.alloc(2 * TAR_BLOCK);
/** Room for the longest path in an extended header, and for the zeros at an archive's end. */
const MOST_OVERHEAD = 32 * TAR_BLOCK;
const EPOCH = new Date(0);

/** A tar stream. It fails, unfinished, if an entry's content does. */
export function packTar(entries: Iterable<ArchiveEntry>): Readable {
  return Readable.from(withPauses(tarOf(entries)), { objectMode: false, highWaterMark: 64 * 1024 });
}

/**
 * The pieces of a tar that depends on the entries alone: no times, no owners. An exported image's digest covers these
 * bytes, which is why the library's version is pinned. With an empty `end`, more entries can follow.
 */
export function* tarOf(entries: Iterable<ArchiveEntry>, end = TAR_END): Generator<Buffer> {
  for (const { name: path, mode, size = 0, content } of entries) {
    const block = Buffer.alloc(TAR_BLOCK);
    const header = new Header({ path, mode, size, type: content ? 'File' : 'Directory', uid: 0, gid: 0, mtime: EPOCH });
    const isNameTooOdd = header.encode(block);
    if (isNameTooOdd) yield new Pax({ path }).encode();
    yield block;
    yield* content ?? [];
    yield Buffer.alloc(paddingAfter(size));
  }
  yield end;
}

/**
 * The bulk download: for each skill, `index/<digest>` and then `skills/<digest>/<path>` in the index's order. A skill
 * that the cache lacks is left out.
 */
export function* entriesOfSkills(view: CacheView, digests: Iterable<Digest>): Generator<ArchiveEntry> {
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

/**
 * Reads just the tar that {@link packTar} writes: files and folders, each after at most one extended header. A general
 * extractor would skip padding and headers for as long as they keep coming. The two functions make the caller's errors.
 */
export async function* readTar(
  body: AsyncIterable<Buffer>,
  refuse: (what: string) => Error,
  cutShort: () => Error,
): AsyncGenerator<{ name: string; mode: number; isFolder: boolean; content: Content }> {
  const input = byteReader(body, cutShort);
  for (let extended: Pax | undefined; ; ) {
    const { nullBlock, cksumValid, type, path = '', mode = 0, size } = decode(await input.bytes(TAR_BLOCK)) ?? {};
    if (nullBlock) break;
    if (size === undefined || !cksumValid) throw refuse('a broken archive');
    const name = String(extended?.path ?? path);
    if (type === 'ExtendedHeader' && !extended && size <= MOST_OVERHEAD) {
      extended = Pax.parse((await input.bytes(size)).toString());
    } else if (type === 'File' || type === 'Directory') {
      extended = undefined;
      yield { name, mode, isFolder: type === 'Directory', content: input.body(size) };
    } else {
      throw refuse(`an entry that is not a file: ${name.slice(0, 200)}`);
    }
    await input.bytes(paddingAfter(size));
  }
  if (!(await input.endsWithin(MOST_OVERHEAD))) throw refuse('more than its indexes promise');
}

function decode(block: Buffer): Header | undefined {
  try {
    return new Header(block);
  } catch {
    return undefined;
  }
}

function paddingAfter(size: number): number {
  return -size & (TAR_BLOCK - 1);
}
