// A skill held in memory while it is patched, and the ways between that, the cache and a folder.
import { mkdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import type { Digest, FileEntry } from '../../cache/digest.ts';
import { addFile, createDraft, type Draft } from '../../cache/draft.ts';
import { cacheOf, pathOf, readSkillIndex, withScratch } from '../../cache/layout.ts';
import { checkPaths } from '../../cache/names.ts';
import { damaged, readWhole } from '../../cache/read.ts';
import { publishDraft } from '../../cache/repair.ts';
import type { Context } from '../../support/context.ts';
import { SkillmountError } from '../../support/error.ts';
import { lstatIfExists, unlinkIfExists } from '../../support/files.ts';
import { checkLimit } from '../../support/limits.ts';
import { isWindows } from '../../support/platform.ts';
import { compare } from '../../support/text.ts';
import { replaceFile } from '../../support/write.ts';
import { listSkillFiles } from '../skills/files.ts';
import { folderTree } from '../source/folder.ts';

export interface File {
  bytes: Buffer;
  executable: boolean;
}

/** By their paths within the skill. */
export type Files = ReadonlyMap<string, File>;

export function isSame(a: File | undefined, b: File | undefined): boolean {
  return a && b ? a.executable === b.executable && a.bytes.equals(b.bytes) : a === b;
}

export function changedPaths(before: Files, after: Files): string[] {
  const paths = [...new Set([...before.keys(), ...after.keys()])];
  return paths.filter((path) => !isSame(before.get(path), after.get(path))).sort(compare);
}

export function readCached({ home }: Context, digest: Digest): Files {
  const cache = cacheOf(home);
  const index = readSkillIndex(cache, digest);
  if (!index) throw damaged(pathOf(cache, 'index', digest));
  const folder = pathOf(cache, 'skills', digest);
  const bytesOf = (file: FileEntry) => readWhole(folder, file);
  return new Map(index.map((file) => [file.path, { bytes: bytesOf(file), executable: file.executable }]));
}

/** Caches the files as a skill. `check` may refuse the draft first. */
export function publishFiles(context: Context, name: string, files: Files, check?: (draft: Draft) => unknown) {
  return withScratch(cacheOf(context.home), async (scratch) => {
    const draft = createDraft(scratch, name, [...files.keys()]);
    for (const [path, { bytes, executable }] of files) await addFile(draft, { path, executable }, [bytes]);
    await check?.(draft);
    return publishDraft(context, draft);
  });
}

/** An edited copy of `original`. What tools leave behind, such as `__pycache__`, counts only if the original has it. */
export async function readFolder(folder: string, name: string, original: Files): Promise<Files> {
  const { files: found, leftOut } = await listSkillFiles(folderTree(folder), '', name);
  const [link] = leftOut.keys();
  if (link !== undefined) {
    throw new SkillmountError(
      'invalid-skill',
      `${join(folder, link)} is a link that dangles, loops or leaves the skill`,
      'put the file itself there, or remove the link',
    );
  }
  const paths = new Map([...original.keys()].map((path) => [path, path]));
  for (const { path, id } of found) paths.set(path, id);

  const files = new Map<string, File>();
  let size = 0;
  for (const [path, real] of paths) {
    const stats = lstatIfExists(join(folder, real));
    if (!stats?.isFile()) continue;
    size += stats.size;
    checkLimit('skillBytes', size, name);
    const bytes = readFileSync(join(folder, real));
    // Windows keeps no modes, so there a file keeps the original's, and a new script is known by its first line.
    const executable = isWindows
      ? (original.get(path)?.executable ?? bytes.subarray(0, 2).toString() === '#!')
      : Boolean(stats.mode & 0o100);
    files.set(path, { bytes, executable });
  }
  return files;
}

/** Turns a folder that holds `before` into one that holds `after`, with ordinary modes. */
export function writeFolder(folder: string, name: string, before: Files, after: Files): void {
  checkPaths([...after.keys()], name);
  for (const path of before.keys()) if (!after.has(path)) unlinkIfExists(join(folder, path));
  for (const [path, file] of after) {
    if (isSame(file, before.get(path))) continue;
    mkdirSync(dirname(join(folder, path)), { recursive: true });
    replaceFile(join(folder, path), file.bytes, { mode: file.executable ? 0o755 : 0o644 });
  }
}
