// A digest covers each file's executable bit, and a plain folder on Windows has none. So the bits are worked out.
import { chmodSync } from 'node:fs';
import { join } from 'node:path';
import { type FileEntry, skillDigest } from '../../cache/digest.ts';
import type { Draft } from '../../cache/draft.ts';
import { fileMode } from '../../cache/layout.ts';
import { readChunks } from '../../support/files.ts';
import { readHead } from '../source/tree.ts';

/** How many lines of indexes one search may hash. It bounds the wait for a folder that has really changed. */
const SEARCH_LINES = 200_000;

/** Marks as executable the files that give the `pinned` digest, or failing that those that start with `#!`. */
export async function inferModes(draft: Draft, pinned: string | undefined): Promise<void> {
  const { files, folder } = draft;
  const scripts: FileEntry[] = [];
  for (const file of files) {
    if (String(await readHead(readChunks(join(folder, file.path)), 2)) === '#!') scripts.push(file);
  }
  const executables = (pinned && findExecutables(files, scripts, pinned)) || new Set(scripts);
  for (const file of files) {
    file.executable = executables.has(file);
    chmodSync(join(folder, file.path), fileMode(file));
  }
}

/** Guesses that every script is executable, or that no file is, and tries ever more exceptions to each guess. */
function findExecutables(files: FileEntry[], scripts: FileEntry[], pinned: string): Set<FileEntry> | undefined {
  for (const candidates of [scripts, files]) {
    let lines = 0;
    for (const exceptions of subsetsOf(candidates)) {
      for (const start of [scripts, []]) {
        const chosen = new Set(start);
        for (const file of exceptions) if (!chosen.delete(file)) chosen.add(file);
        if (skillDigest(files.map((file) => ({ ...file, executable: chosen.has(file) }))) === pinned) return chosen;
        lines += files.length;
      }
      if (lines > SEARCH_LINES) break;
    }
  }
  return undefined;
}

/** The smallest first. */
function* subsetsOf<T>(items: T[]): Generator<T[]> {
  function* ofSize(size: number, from: number): Generator<T[]> {
    if (size === 0) return yield [];
    for (let at = from; at <= items.length - size; at++) {
      for (const rest of ofSize(size - 1, at + 1)) yield [items[at] as T, ...rest];
    }
  }
  for (let size = 0; size <= items.length; size++) yield* ofSize(size, 0);
}
