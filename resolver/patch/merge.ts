import { join } from 'node:path';
import { cacheOf, withScratch } from '../../cache/layout.ts';
import type { Context } from '../../support/context.ts';
import { git, gitFailure } from '../../support/git.ts';
import { createFile } from '../../support/write.ts';
import { changedPaths, type File, type Files } from './files.ts';
import { isText } from './format.ts';

export interface Merged {
  files: Files;
  /** The files that hold conflict markers. */
  conflicts: string[];
}

const OURS = 'your edit';
const THEIRS = 'the new version';
const MARKERS = [`<<<<<<< ${OURS}`, `>>>>>>> ${THEIRS}`];

/** Carries the edits that lead from `base` to `ours` over to `theirs`, as git merges two branches. */
export async function merge(context: Context, base: Files, ours: Files, theirs: Files): Promise<Merged> {
  const files = new Map(theirs);
  const conflicts: string[] = [];
  for (const path of changedPaths(base, ours)) {
    const [original, edited, newer] = [base.get(path), ours.get(path), theirs.get(path)];
    const set = (file: File | undefined) => (file ? files.set(path, file) : files.delete(path));
    const modeFrom = edited?.executable === original?.executable ? newer : edited;
    const executable = (modeFrom ?? edited ?? newer)?.executable ?? false;
    const merged = await mergeContent(context, original?.bytes, edited?.bytes, newer?.bytes);
    if (merged) {
      set(merged.bytes && { bytes: merged.bytes, executable });
      if (merged.conflicts) conflicts.push(path);
      continue;
    }
    // Markers cannot stand in a binary or a deleted file, so they go in a note beside it.
    set(edited);
    if (newer) files.set(`${path}.new`, newer);
    files.set(`${path}.conflict`, { bytes: Buffer.from(conflictNote(path, edited, newer)), executable: false });
    conflicts.push(`${path}.conflict`);
  }
  return { files, conflicts };
}

export function hasMarkers(file: File | undefined): boolean {
  return MARKERS.some((marker) => file?.bytes.includes(marker));
}

/** Gives nothing if both sides changed a file that cannot be merged line by line. */
async function mergeContent(
  context: Context,
  original: Buffer | undefined,
  edited: Buffer | undefined,
  newer: Buffer | undefined,
): Promise<{ bytes?: Buffer; conflicts?: boolean } | undefined> {
  const equal = (a?: Buffer, b?: Buffer) => (a && b ? a.equals(b) : a === b);
  if (equal(original, edited)) return { bytes: newer };
  if (equal(original, newer) || equal(edited, newer)) return { bytes: edited };
  if (!edited || !newer) return undefined;
  const versions = { edited, original: original ?? Buffer.alloc(0), newer };
  if (!Object.values(versions).every(isText)) return undefined;
  return withScratch(cacheOf(context.home), async (cwd) => {
    for (const [file, bytes] of Object.entries(versions)) createFile(join(cwd, file), bytes);
    const labels = [OURS, 'before', THEIRS].flatMap((label) => ['-L', label]);
    const args = ['merge-file', '-p', ...labels, ...Object.keys(versions)];
    const result = await git(context, args, { cwd, accept: 'any' });
    // The exit code is the number of conflicts, up to 127.
    if (result.status > 127) throw gitFailure(result, cwd);
    return { bytes: result.stdout, conflicts: result.status > 0 };
  });
}

function conflictNote(path: string, edited: File | undefined, newer: File | undefined): string {
  return [
    MARKERS[0],
    edited ? `changes ${path}` : `removes ${path}`,
    '=======',
    newer ? `changes it, and is in ${path}.new` : 'removes it',
    MARKERS[1],
    `Leave ${path} as it should be, and delete this note${newer ? ` and ${path}.new` : ''}.\n`,
  ].join('\n');
}
