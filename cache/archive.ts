import { Readable } from 'node:stream';
import { pipeline } from 'node:stream/promises';
import { pack } from 'tar-stream';
import { readVerified } from './read.ts';
import { fileMode, has, pathOf, readIndex, readSkillIndex, type StoreView } from './store.ts';

/** A file, or without `content` a folder. */
export interface ArchiveEntry {
  name: string;
  mode: number;
  size?: number;
  content?: Iterable<Buffer>;
}

/** A tar stream that depends on the entries alone: no times, no owners. It fails, unfinished, if an entry's content does. */
export function packTar(entries: Iterable<ArchiveEntry>): Readable {
  const tar = pack();
  const write = async () => {
    for (const { name, mode, size, content } of entries) {
      const header = { name, mode, size, mtime: new Date(0) };
      if (content) await pipeline(content, tar.entry(header));
      else tar.entry({ ...header, type: 'directory' });
    }
    tar.finalize();
  };
  write().catch((error) => tar.destroy(error));
  return Readable.from(tar, { objectMode: false });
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
