import { chmodSync, closeSync, mkdirSync, openSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { byName } from '../../support/text.ts';
import { createPause } from '../../support/wait.ts';
import type { ArchiveEntry } from '../archive.ts';
import { type Digest, foldersOf, formatSkillIndex, parseSkillIndex, type SetEntry } from '../digest.ts';
import { type CacheView, fileMode, pathOf, readSkillIndex } from '../layout.ts';
import { damaged, readVerified } from '../read.ts';
import { filesMatching, scanTree } from '../verify.ts';

/**
 * What every format holds: a folder for each skill, read from the set `within`. Files are read-only; folders are not,
 * so a copy can be removed.
 */
export function* entriesOfSet(view: CacheView, within: Digest, skills: readonly SetEntry[]): Generator<ArchiveEntry> {
  const set = pathOf(view, 'sets', within);
  for (const { name, digest } of skills.toSorted(byName)) {
    const skill = join(set, name);
    // A container that was given one set has no indexes.
    const found = readSkillIndex(view, digest) ?? filesMatching(scanTree(skill), digest);
    if (!found) throw damaged(skill);
    const files = parseSkillIndex(formatSkillIndex(found), name);
    for (const folder of ['', ...foldersOf(files).map((folder) => `${folder}/`)]) {
      yield { name: `${name}/${folder}`, mode: 0o755 };
    }
    for (const file of files) {
      const content = readVerified(skill, file);
      yield { name: `${name}/${file.path}`, mode: fileMode(file), size: file.size, content };
    }
  }
}

/** Real copies, never hard links: an edit to one must not reach the cache. */
export async function writeTree(folder: string, entries: Iterable<ArchiveEntry>, signal?: AbortSignal): Promise<void> {
  const pause = createPause(signal);
  for (const { name, mode, content } of entries) {
    const path = join(folder, name);
    if (content) writeChunks(path, content);
    else mkdirSync(path);
    chmodSync(path, mode);
    await pause();
  }
}

function writeChunks(file: string, chunks: Iterable<Buffer>): void {
  const fd = openSync(file, 'wx');
  try {
    for (const chunk of chunks) writeFileSync(fd, chunk);
  } finally {
    closeSync(fd);
  }
}
