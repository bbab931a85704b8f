// The editable copies that `patch` hands out. They are kept in the home, so removing a worktree discards no edit.
import { existsSync, mkdirSync, renameSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { sha256 } from '../../cache/digest.ts';
import { cacheOf, withScratch } from '../../cache/layout.ts';
import type { Context } from '../../support/context.ts';
import { SkillmountError } from '../../support/error.ts';
import { readIfExists, removeIfEmpty, unlinkIfExists } from '../../support/files.ts';
import { inHome } from '../../support/paths.ts';
import { hasShape, parseJson } from '../../support/shape.ts';
import { replaceFile } from '../../support/write.ts';
import type { Pin } from '../project/project.ts';
import type { Worktree } from '../repository.ts';
import { type Files, readFolder, writeFolder } from './files.ts';
import { applyPatch, formatPatch } from './format.ts';

/** What a copy was made from. If the pin moves meanwhile, this tells the user's edits from the pin's changes. */
export interface Origin {
  pin: Pin;
  /** The pin's content. It is kept here, since `gc` may take it from the cache. */
  start: Files;
  /** The newer upstream that the copy has been merged into. */
  next?: Pin;
}

export function copyPath({ home }: Context, { root }: Worktree, name: string): string {
  return inHome(home, 'edits', sha256(root).slice(0, 12), name);
}

/** Gives nothing if there is no copy. */
export async function readCopy(path: string, name: string): Promise<(Origin & { files: Files }) | undefined> {
  if (!existsSync(path)) return undefined;
  const saved = parseJson(readIfExists(originFile(path, name)) ?? '');
  if (!hasShape(saved, { pin: { name: 'string', digest: 'string' }, content: 'string' })) {
    const hint = `move it away, run skillmount patch ${name}, and copy your edits into the new copy`;
    throw new SkillmountError('conflict', `nothing says what ${path} is a copy of`, hint);
  }
  const { pin, next, content } = saved as Origin & { content: string };
  const start = applyPatch(new Map(), content, originFile(path, name));
  return { pin, next, start, files: await readFolder(path, name, start) };
}

/** The copy appears by one rename, so half of one is never taken for an edit. */
export function createCopy(context: Context, path: string, origin: Origin, files: Files): Promise<void> {
  return withScratch(cacheOf(context.home), (scratch) => {
    writeFolder(join(scratch, 'copy'), origin.pin.name, new Map(), files);
    writeOrigin(path, origin);
    renameSync(join(scratch, 'copy'), path);
  });
}

export function writeOrigin(path: string, { pin, next, start }: Origin): void {
  mkdirSync(dirname(path), { recursive: true });
  const content = formatPatch(new Map(), start);
  replaceFile(originFile(path, pin.name), JSON.stringify({ pin, next, content }), { flush: true });
}

/** The copy is renamed away first, so a crash cannot leave a half-deleted one that looks edited. */
export async function removeCopy(context: Context, path: string, name: string): Promise<void> {
  await withScratch(cacheOf(context.home), (scratch) => renameSync(path, join(scratch, 'copy')));
  unlinkIfExists(originFile(path, name));
  removeIfEmpty(dirname(path));
}

/** No skill's name starts with a dot, so this is never the name of a copy. */
function originFile(path: string, name: string): string {
  return join(dirname(path), `.${name}.json`);
}
