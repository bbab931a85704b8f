// The one extractor. It streams, so its memory does not grow with an archive's content.
import { isUtf8 } from 'node:buffer';
import { on, once } from 'node:events';
import { pipeline, Readable } from 'node:stream';
import { crc32, createGunzip } from 'node:zlib';
import { Parser, type ReadEntry } from 'tar';
import { type Entry, getFileNameLowLevel, openPromise } from 'yauzl';
import { SkillmountError } from '../../../support/error.ts';
import { readChunks } from '../../../support/files.ts';
import { checkLimit } from '../../../support/limits.ts';
import { pause } from '../../../support/pause.ts';
import { type Listed, readHead } from '../tree.ts';
import type { Spool } from './spool.ts';

/** What an archiver picks up from its author's machine. */
const LITTER = /(^|\/)(\.git|__MACOSX|__pycache__|\.DS_Store|\._[^/]*)(\/|$)/;
const MOST_PADDING = 16 * 1024 * 1024;
const LINK = '120000';
const UTF8_FLAG = 0x800;

/** Puts the files of a zip or tar archive in the spool. Gives nothing if the file is neither. */
export async function unpack(spool: Spool, file: string, subject: string): Promise<Listed[] | undefined> {
  const head = await readHead(readChunks(file), 512);
  const isZip = /^504b(0304|0506)/.test(head.toString('hex', 0, 4));
  if (!isZip && !isGzip(head) && head.toString('latin1', 257, 262) !== 'ustar') return undefined;
  try {
    const files = await (isZip ? unzip(spool, file) : untar(spool, file, isGzip(head), subject));
    return files.filter(({ path }) => path && !LITTER.test(path));
  } catch (cause) {
    spool.signal?.throwIfAborted();
    if (cause instanceof SkillmountError || 'syscall' in (cause as Error)) throw cause;
    const message = `${subject} cannot be unpacked: ${(cause as Error).message}`;
    throw new SkillmountError(
      'invalid-skill',
      message,
      'download it again, or ask its author for a plain zip or tar archive',
    );
  }
}

async function unzip(spool: Spool, file: string): Promise<Listed[]> {
  // yauzl holds each entry to the size that the directory states, so a bomb is refused before anything is inflated.
  let stated = 0;
  for await (const { zip, entry } of entriesOf(file)) {
    stated += entry.uncompressedSize;
    spool.expect(stated);
    checkLimit('sourceEntries', zip.entryCount, 'the archive');
  }

  const files: Listed[] = [];
  for await (const { zip, entry } of entriesOf(file)) {
    const name = nameOf(entry);
    const path = spool.check(name);
    if (name.endsWith('/')) continue;
    const unixMode = entry.externalFileAttributes >>> 16;
    const mode = (unixMode & 0o170000) === 0o120000 ? LINK : modeOf(unixMode);
    files.push(await spool.add(path, mode, checked(entry, await zip.openReadStreamPromise(entry))));
  }
  return files;
}

async function* entriesOf(file: string) {
  const zip = await openPromise(file, { decodeStrings: false });
  for await (const entry of zip.eachEntry()) yield { zip, entry };
}

/** yauzl does not check an entry's checksum, and a damaged file must not be pinned. */
async function* checked(entry: Entry, content: AsyncIterable<Buffer>): AsyncGenerator<Buffer> {
  let sum = 0;
  for await (const chunk of content) {
    sum = crc32(chunk, sum);
    yield chunk;
  }
  if (sum !== entry.crc32) throw new Error(`${nameOf(entry)} is damaged`);
}

/** macOS and Info-ZIP write UTF-8 without the flag that says so. Backslashes, from Windows, become slashes. */
function nameOf({ generalPurposeBitFlag, fileNameRaw, extraFields }: Entry): string {
  const flags = generalPurposeBitFlag | (isUtf8(fileNameRaw) ? UTF8_FLAG : 0);
  return getFileNameLowLevel(flags, fileNameRaw, extraFields, false);
}

async function untar(spool: Spool, file: string, isCompressed: boolean, subject: string): Promise<Listed[]> {
  const files = new Map<string, Listed>();
  const stop = new AbortController();
  const parser = new Parser({ strict: true, zstd: false, brotli: false });
  const entries = on(parser, 'entry', { close: ['end'] }) as AsyncIterable<[ReadEntry]>;
  const failed = new Promise<never>((_, reject) => {
    parser.on('error', reject);
    // Such as a sparse file, without which the skill would be incomplete.
    parser.on('ignoredEntry', ({ path }: ReadEntry) => reject(new Error(`${path} is an entry of an unusual kind`)));
  });
  let [isWhole, isOver] = [false, false];
  parser.on('nullBlock', () => {
    isWhole = true;
  });
  parser.on('eof', () => {
    isOver = true;
  });

  async function feed(chunks: AsyncIterable<Buffer>): Promise<void> {
    let [size, padding] = [0, 0];
    for await (const chunk of chunks) {
      await pause();
      // The parser would inflate a second layer of compression by itself, without our limit.
      if (size === 0 && isGzip(chunk)) throw new Error('it is compressed twice');
      size += chunk.length;
      checkLimit('unpackedBytes', size, subject);
      // The parser would keep what follows the end in memory. It is still read, since gzip's checksum comes last.
      if (isOver) padding += chunk.length;
      else if (!parser.write(chunk)) await once(parser, 'drain', { signal: stop.signal });
      if (padding > MOST_PADDING) throw new Error('it goes on after its end');
    }
    if (!isWhole) throw new Error('it is cut short, or is not a tar archive');
    parser.end();
  }

  async function collect(): Promise<void> {
    for await (const [entry] of entries) {
      const path = spool.check(entry.path);
      const { type, size, mode = 0, linkpath = '' } = entry;
      spool.expect(size);
      if (['File', 'OldFile', 'ContiguousFile'].includes(type))
        files.set(path, await spool.add(path, modeOf(mode), entry));
      else entry.resume();
      if (type === 'SymbolicLink') files.set(path, await spool.add(path, LINK, [Buffer.from(linkpath)]));
      const original = type === 'Link' && files.get(spool.check(linkpath));
      if (original) files.set(path, { ...original, path });
    }
  }

  const source = Readable.from(readChunks(file), { signal: stop.signal });
  try {
    // A failure of either stream reaches `feed`, so the callback has nothing to do.
    const fed = feed(isCompressed ? pipeline(source, createGunzip(), () => {}) : source);
    await Promise.race([Promise.all([fed, collect()]), failed]);
  } finally {
    stop.abort();
  }
  return [...files.values()];
}

function modeOf(unixMode: number): string {
  return unixMode & 0o100 ? '100755' : '100644';
}

function isGzip(head: Buffer): boolean {
  return head[0] === 0x1f && head[1] === 0x8b;
}
