import { createHash } from 'node:crypto';
import { closeSync, fchmodSync, mkdirSync, mkdtempSync, openSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { checkLimit } from '../support/limits.ts';
import { type FileEntry, foldersOf } from './digest.ts';
import { fileMode } from './layout.ts';
import { checkPaths } from './names.ts';

export type Content = Iterable<Buffer> | AsyncIterable<Buffer>;

/** A skill being written in a scratch folder. Its digest is known only once every file has been added. */
export interface Draft {
  name: string;
  folder: string;
  files: FileEntry[];
  size: number;
}

/** Starts a draft that will hold exactly `paths`. They are checked before anything is written. */
export function createDraft(scratch: string, name: string, paths: readonly string[]): Draft {
  checkPaths(paths, name);
  const folder = mkdtempSync(join(scratch, 'skill-'));
  for (const inner of foldersOf(paths.map((path) => ({ path })))) mkdirSync(join(folder, inner));
  return { name, folder, files: [], size: 0 };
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
  const fd = openSync(join(draft.folder, path), 'wx');
  try {
    for await (const chunk of content) {
      size += chunk.length;
      draft.size += chunk.length;
      checkLimit('fileBytes', size, `${draft.name}/${path}`);
      checkLimit('skillBytes', draft.size, draft.name);
      hash.update(chunk);
      writeFileSync(fd, chunk);
    }
    fchmodSync(fd, fileMode(file));
  } finally {
    closeSync(fd);
  }
  const entry = { path, hash: hash.digest('hex'), executable, size };
  draft.files.push(entry);
  return entry;
}
