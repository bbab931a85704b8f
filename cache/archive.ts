import { Readable } from 'node:stream';
import { readVerified } from './read.ts';
import { fileMode, has, pathOf, readIndex, readSkillIndex, type StoreView } from './store.ts';

/** A file, or without `content` a folder. */
export interface ArchiveEntry {
  name: string;
  mode: number;
  size?: number;
  content?: Iterable<Buffer>;
}

export const TAR_BLOCK = 512;

/**
 * A tar stream that depends on the entries alone: no times, no owners. It fails, unfinished, if an entry's content does.
 * The format is written out here because an exported image's digest must not change with a library's release.
 */
export function packTar(entries: Iterable<ArchiveEntry>): Readable {
  function* pieces(): Generator<Buffer> {
    for (const { name, mode, size = 0, content } of entries) {
      if (!/^[ -~]{1,100}$/.test(name)) yield extendedHeader(name);
      yield header(name, mode, size, content ? '0' : '5');
      yield* content ?? [];
      yield padding(size);
    }
    yield Buffer.alloc(2 * TAR_BLOCK);
  }
  return Readable.from(pieces(), { objectMode: false, highWaterMark: 64 * 1024 });
}

/**
 * The bulk download: for each skill, `index/<digest>` and then `skills/<digest>/<path>` in the index's order. A skill
 * that the store lacks is left out.
 */
export function packSkills(view: StoreView, digests: Iterable<string>): Readable {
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

/** A POSIX ustar header. */
function header(name: string, mode: number, size: number, type: string): Buffer {
  const octal = (value: number, digits: number) => `${value.toString(8).padStart(digits, '0')}\0`;
  const block = Buffer.alloc(TAR_BLOCK);
  block.write(name, 0, 100);
  // Mode, uid, gid, size, time, the checksum's place, and type.
  block.write(`${octal(mode, 7)}${octal(0, 7).repeat(2)}${octal(size, 11)}${octal(0, 11)}${' '.repeat(8)}${type}`, 100);
  block.write('ustar\x0000', 257);
  let sum = 0;
  for (let at = 0; at < 265; at++) sum += block[at] ?? 0;
  block.write(octal(sum, 6), 148);
  return block;
}

/** Gives the next entry a name that is long or not ASCII. A record starts with its length, which counts its own digits. */
function extendedHeader(name: string): Buffer {
  const record = ` path=${name}\n`;
  const rest = Buffer.byteLength(record);
  const size = rest + String(rest + String(rest).length).length;
  return Buffer.concat([header('PaxHeader', 0o644, size, 'x'), Buffer.from(size + record), padding(size)]);
}

function padding(size: number): Buffer {
  return Buffer.alloc(-size & (TAR_BLOCK - 1));
}
