import { createHash } from 'node:crypto';
import { closeSync, fchmodSync, mkdirSync, mkdtempSync, openSync, writeFileSync } from 'node:fs';
import { join, posix } from 'node:path';
import { checkLimit } from '../support/limits.ts';
import { pause } from '../support/pause.ts';
import type { FileEntry } from './digest.ts';
import { fileMode } from './layout.ts';
import { checkPaths } from './names.ts';

/** A source may hand over a whole file as one chunk, which would take too long to write without a pause. */
const PIECE_BYTES = 1024 * 1024;

export type Content = Iterable<Buffer> | AsyncIterable<Buffer>;

/** A skill being written in a scratch folder. Its digest is known only once every file has been added. */
export interface Draft {
  name: string;
  folder: string;
  files: FileEntry[];
  size: number;
  /** The folders that have been made, by their paths in the skill. */
  made: Set<string>;
}

/** Starts a draft that will hold exactly `paths`. They are checked before anything is written. */
export function createDraft(scratch: string, name: string, paths: readonly string[]): Draft {
  checkPaths(paths, name);
  return { name, folder: mkdtempSync(join(scratch, 'skill-')), files: [], size: 0, made: new Set(['.']) };
}

/** Writes one of a draft's files, hashing it on the way. */
export async function addFile(
  draft: Draft,
  file: { path: string; executable: boolean },
  content: Content,
): Promise<FileEntry> {
  const { path, executable } = file;
  const hash = createHash('sha256');
  let size = 0;
  await pause();
  const fd = openNew(draft, path);
  try {
    for await (const chunk of content) {
      size += chunk.length;
      draft.size += chunk.length;
      checkLimit('fileBytes', size, `${draft.name}/${path}`);
      checkLimit('skillBytes', draft.size, draft.name);
      for (let at = 0; at < chunk.length; at += PIECE_BYTES) {
        if (size > PIECE_BYTES) await pause();
        const piece = chunk.subarray(at, at + PIECE_BYTES);
        hash.update(piece);
        writeFileSync(fd, piece);
      }
    }
    fchmodSync(fd, fileMode(file));
  } finally {
    closeSync(fd);
  }
  const entry = { path, hash: hash.digest('hex'), executable, size };
  draft.files.push(entry);
  return entry;
}

/** A folder is made when its first file is written, so that making thousands of them is spread between pauses. */
function openNew({ folder, made }: Draft, path: string): number {
  const parent = posix.dirname(path);
  if (!made.has(parent)) mkdirSync(`${folder}/${parent}`, { recursive: true });
  made.add(parent);
  return openSync(`${folder}/${path}`, 'wx');
}
