// A tree is built under a scratch name and appears by one rename, after its index. Nothing is flushed to disk: that
// takes ten times as long, and what a power cut truncates is found and repaired by the re-hash before every use.

import { chmodSync, existsSync, linkSync, mkdirSync, renameSync } from 'node:fs';
import { join } from 'node:path';
import { hasCode } from '../support/error.ts';
import { lstatIfExists } from '../support/files.ts';
import { ownedName } from '../support/owner.ts';
import { mapInSteps, paced, pause, type Steps } from '../support/pause.ts';
import { createFile } from '../support/write.ts';
import {
  type Digest,
  type FileEntry,
  foldersOf,
  formatSetIndex,
  formatSkillIndex,
  type SetEntry,
  sha256,
} from './digest.ts';
import type { Draft } from './draft.ts';
import {
  type Cache,
  FOLDER_MODE,
  has,
  INDEX_MODE,
  markUsed,
  pathOf,
  readIndex,
  readSkillIndex,
  withScratch,
} from './layout.ts';
import { damaged } from './read.ts';

/** Moves a finished draft into the cache. False if that digest is there already, and the draft is still whole. */
export function* publishSkill(cache: Cache, draft: Draft): Steps<boolean> {
  const digest = writeIndex(cache, formatSkillIndex(draft.files));
  if (lstatIfExists(pathOf(cache, 'skills', digest))) return false;
  yield;
  yield* mapInSteps(foldersOf(draft.files), (folder) => chmodSync(join(draft.folder, folder), FOLDER_MODE));
  return moveIn(draft.folder, pathOf(cache, 'skills', digest));
}

/** Makes a set out of cached skills, as real folders of hard links: skills reach their siblings by `../`. */
export async function publishSet(cache: Cache, skills: readonly SetEntry[]): Promise<Digest> {
  await pause();
  const set = writeIndex(cache, formatSetIndex(skills));
  if (has(cache, 'sets', set)) return set;
  await withScratch(cache, async (scratch) => {
    const tree = join(scratch, 'set');
    mkdirSync(tree);
    for (const { name, digest } of skills) {
      await pause();
      const files = readSkillIndex(cache, digest);
      if (!files) throw damaged(pathOf(cache, 'index', digest));
      await paced(linkTree(pathOf(cache, 'skills', digest), join(tree, name), files));
    }
    moveIn(tree, pathOf(cache, 'sets', set));
  });
  return set;
}

/** Stores an index under its digest, replacing a damaged one, and gives the digest. */
export function writeIndex(cache: Cache, index: string): Digest {
  const digest = sha256(index);
  if (readIndex(cache, digest) === undefined) {
    const temporary = join(cache.scratch, ownedName());
    createFile(temporary, index, { mode: INDEX_MODE });
    renameSync(temporary, pathOf(cache, 'index', digest));
  } else {
    markUsed(cache, digest);
  }
  return digest;
}

export function* linkTree(
  from: string,
  to: string,
  files: readonly FileEntry[],
  link: (from: string, to: string, file: FileEntry) => void = linkSync,
): Steps {
  const folders = ['', ...foldersOf(files)];
  yield* mapInSteps(folders, (folder) => mkdirSync(join(to, folder)));
  yield* mapInSteps(files, (file) => link(`${from}/${file.path}`, `${to}/${file.path}`, file));
  yield* mapInSteps(folders, (folder) => chmodSync(join(to, folder), FOLDER_MODE));
}

export function moveIn(tree: string, target: string): boolean {
  // A read-only folder cannot be renamed across parents, so the top folder is made read-only last.
  chmodSync(tree, 0o755);
  try {
    renameSync(tree, target);
  } catch (error) {
    // Another process published the same content first.
    if (hasCode(error, 'ENOTEMPTY', 'EEXIST', 'EPERM') && existsSync(target)) return false;
    throw error;
  }
  chmodSync(target, FOLDER_MODE);
  return true;
}
