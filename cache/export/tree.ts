import { chmodSync, closeSync, mkdirSync, openSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { mapInSteps, type Steps } from '../../support/pause.ts';
import { byName } from '../../support/text.ts';
import type { ArchiveEntry } from '../archive.ts';
import { type Digest, foldersOf, type SetEntry } from '../digest.ts';
import { type CacheView, pathOf } from '../layout.ts';
import { filesOfSkill, readVerified } from '../read.ts';

/** What every format holds: a folder for each skill, read from the set `within`, with the modes of a git checkout. */
export function* entriesOfSet(view: CacheView, within: Digest, skills: readonly SetEntry[]): Generator<ArchiveEntry> {
  const set = pathOf(view, 'sets', within);
  for (const { name, digest } of skills.toSorted(byName)) {
    const skill = join(set, name);
    const files = filesOfSkill(view, digest, skill);
    for (const folder of ['', ...foldersOf(files).map((folder) => `${folder}/`)]) {
      yield { name: `${name}/${folder}`, mode: 0o755 };
    }
    for (const file of files) {
      const content = readVerified(skill, file);
      yield { name: `${name}/${file.path}`, mode: file.executable ? 0o755 : 0o644, size: file.size, content };
    }
  }
}

/** Real copies, never hard links: an edit to one must not reach the cache. */
export function* writeTree(folder: string, entries: Iterable<ArchiveEntry>): Steps {
  for (const { name, mode, content } of entries) {
    const path = join(folder, name);
    if (content) yield* writeChunks(path, content);
    else mkdirSync(path);
    chmodSync(path, mode);
    yield;
  }
}

function* writeChunks(file: string, chunks: Iterable<Buffer>): Steps {
  const fd = openSync(file, 'wx');
  try {
    yield* mapInSteps(chunks, (chunk) => writeFileSync(fd, chunk));
  } finally {
    closeSync(fd);
  }
}
