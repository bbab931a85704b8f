import { createHash } from 'node:crypto';
import { join } from 'node:path';
import { hasCode, MISSING, SkillmountError } from '../support/error.ts';
import { readChunks } from '../support/files.ts';
import { type Digest, type FileEntry, formatSkillIndex, parseSkillIndex } from './digest.ts';
import { type CacheView, pathOf, readSkillIndex } from './layout.ts';
import { filesMatching, scanTree } from './verify.ts';

/** The files of the skill in `folder`, in its index's order. A container's view has no indexes, so there it is hashed. */
export function filesOfSkill(view: CacheView, digest: Digest, folder: string): FileEntry[] {
  const indexed = readSkillIndex(view, digest);
  if (indexed) return indexed;
  const files = filesMatching(scanTree(folder), digest);
  if (!files) throw damaged(folder);
  return parseSkillIndex(formatSkillIndex(files), folder);
}

/** One file of a cached skill, if the skill has it. */
export function readCached(view: CacheView, digest: Digest, path: string): Buffer | undefined {
  const file = readSkillIndex(view, digest)?.find((entry) => entry.path === path);
  return file && readWhole(pathOf(view, 'skills', digest), file);
}

export function readWhole(folder: string, file: FileEntry): Buffer {
  return Buffer.concat([...readVerified(folder, file)]);
}

/**
 * The content of `file` in the skill folder `folder`, checked against the index as it is read. The last piece is held
 * back until the hash is known, so whoever receives every byte has received the right ones.
 */
export function* readVerified(folder: string, file: FileEntry): Generator<Buffer> {
  const path = join(folder, file.path);
  const hash = createHash('sha256');
  let held: Buffer | undefined;
  let size = 0;
  try {
    for (const chunk of readChunks(path)) {
      size += chunk.length;
      if (size > file.size) throw damaged(path);
      if (held) yield held;
      held = chunk;
      hash.update(chunk);
    }
  } catch (error) {
    throw hasCode(error, ...MISSING, 'EISDIR') ? damaged(path) : error;
  }
  if (hash.digest('hex') !== file.hash) throw damaged(path);
  if (held) yield held;
}

export function damaged(path: string): SkillmountError {
  return new SkillmountError('integrity', `${path} does not match its digest`, 'run: skillmount verify --repair');
}
