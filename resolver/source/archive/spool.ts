// Where downloaded files wait until they are read as a tree. They are held in memory or stored under numbers, so no
// name in an archive or an index reaches the file system here. A skill's paths are checked when it is built.
import { createHash } from 'node:crypto';
import { appendFileSync, mkdtempSync } from 'node:fs';
import { join } from 'node:path';
import type { Content } from '../../../cache/draft.ts';
import { SkillmountError } from '../../../support/error.ts';
import { readChunks } from '../../../support/files.ts';
import { checkLimit } from '../../../support/limits.ts';
import { pause } from '../../../support/pause.ts';
import { type Listed, listedTree, listingCounter, type Tree } from '../tree.ts';

/** Most sources fit in this, and making and removing a file for each of theirs would cost more than the download. */
const MOST_HELD_BYTES = 32 * 1024 * 1024;
/** A server could send a file byte by byte, and each piece costs memory of its own. */
const MOST_HELD_PIECES = 64;

export type Spool = ReturnType<typeof createSpool>;

export function createSpool(scratch: string, source: string, signal?: AbortSignal) {
  const folder = mkdtempSync(join(scratch, 'spool-'));
  const blobs = new Map<string, { size: number; read(): Content }>();
  const count = listingCounter(source);
  let [files, total] = [0, 0];
  /** Refuses now if this many more bytes would pass the limit. */
  const expect = (bytes: number) => checkLimit('unpackedBytes', total + bytes, source);
  /** Passes content on, and counts it towards that limit. */
  async function* counted(content: Content): AsyncIterable<Buffer> {
    for await (const chunk of content) {
      await pause(signal);
      expect(chunk.length);
      total += chunk.length;
      yield chunk;
    }
  }
  return {
    counted,
    scratch,
    signal,
    expect,
    /** Counts an entry, and gives its path without empty or `.` parts. A path that leads outside is refused. */
    check(path: string): string {
      signal?.throwIfAborted();
      count(path);
      checkLimit('archivePathBytes', path.length, `a path in ${source}`);
      const parts = path.split('/').filter((part) => part !== '' && part !== '.');
      if (!/^(\/|[a-z]:[/\\])/i.test(path) && !parts.includes('..')) return parts.join('/');
      throw new SkillmountError(
        'invalid-skill',
        `${source} holds ${path}, which leads outside it`,
        'do not trust it; tell its owner',
      );
    },
    /** `mode` is git's. */
    async add(path: string, mode: string, content: Content): Promise<Listed> {
      const file = join(folder, String(files++));
      const hash = createHash('sha256');
      const held: Buffer[] = [];
      let [size, isOnDisk] = [0, false];
      for await (const chunk of counted(content)) {
        size += chunk.length;
        hash.update(chunk);
        held.push(chunk);
        isOnDisk ||= total > MOST_HELD_BYTES || held.length > MOST_HELD_PIECES;
        if (isOnDisk) appendFileSync(file, Buffer.concat(held.splice(0)));
      }
      const id = hash.digest('hex');
      // A piece may be part of a far larger buffer, which this copy lets go.
      const bytes = Buffer.concat(held.splice(0));
      blobs.set(id, { size, read: () => (isOnDisk ? readChunks(file) : [bytes]) });
      return { path, mode, id };
    },
    /** Of two files with one path the later wins, as it does when an archive is extracted. */
    tree: (listed: readonly Listed[]): Tree =>
      listedTree([...new Map(listed.map((one) => [one.path, one])).values()], {
        async read(ids, visit) {
          for (const id of ids) {
            await pause(signal);
            const blob = blobs.get(id);
            await visit({ id, size: blob?.size ?? 0, content: blob?.read() ?? [] });
          }
        },
      }),
  };
}

/** An archive often holds one folder, whose name changes with each version. A pin's path should not. */
export function withoutTopFolder(files: Listed[]): { top?: string; files: Listed[] } {
  const top = files[0]?.path.split('/')[0];
  if (!top || !files.every(({ path }) => path.startsWith(`${top}/`))) return { files };
  return { top, files: files.map((file) => ({ ...file, path: file.path.slice(top.length + 1) })) };
}
