// Carries the edits in a skill's copies into its patch, and says which copies hold anything more.

import { isDeepStrictEqual } from 'node:util';
import type { Context } from '../../support/context.ts';
import { recoverable } from '../../support/error.ts';
import { readCached } from '../patch/files.ts';
import { type PatchContext, type Patched, pinEdited } from '../patch/pin.ts';
import type { Pin } from '../project/project.ts';
import { renameSkill } from '../skills/rename.ts';
import { contains } from '../source/tree.ts';
import { type Content, type Edit, editOf } from './content.ts';
import type { Copy } from './copies.ts';
import type { Entry } from './formats/lock.ts';

export interface Carried extends Patched {
  /** Why a copy must not be deleted, by its real folder. */
  unsafe: Map<string, string>;
}

/** `upstream` is what the copies were made from, and what `pin` was built from. */
export async function carryEdits(
  context: Context,
  job: PatchContext,
  pin: Pin,
  { entry, upstream, copies }: { entry: Entry; upstream: Content; copies: readonly Copy[] },
): Promise<Carried> {
  const unsafe = new Map<string, string>();
  const isLinkedUpstream = (path: string) => [...upstream].some(([at, { link }]) => link && contains(path, at));
  let taken: { from: string; edit: Edit; patched: Patched } | undefined;
  for (const { real, content, ...copy } of copies) {
    const edit: Edit = content ? editOf(upstream, content, entry) : new Map();
    // A patch is committed, so what is private stays out of it.
    const apart = [
      ...copy.private.filter((path) => edit.delete(path)),
      ...copy.unread.filter((path) => !isLinkedUpstream(path)),
    ];
    if (apart.length > 0) unsafe.set(real, `no patch should hold its ${apart.join(', ')}`);
    if (edit.size === 0 || isDeepStrictEqual(edit, taken?.edit)) continue;
    if (taken) {
      unsafe.set(real, `its edits are not those of ${taken.from}, which are in the patch`);
      continue;
    }
    try {
      taken = { from: real, edit, patched: await pinEdited(context, job, pin, applyEdit(context, pin, edit)) };
    } catch (cause) {
      unsafe.set(real, `its edits cannot be a patch: ${recoverable(cause).message}`);
    }
  }
  return { pin, text: '', ...taken?.patched, unsafe };
}

function applyEdit(context: Context, { digest, name, renamedFrom }: Pin, edit: Edit) {
  const files = new Map(readCached(context, digest));
  for (const [path, file] of edit) {
    if (!file) files.delete(path);
    else files.set(path, renamedFrom && path === 'SKILL.md' ? { ...file, bytes: renameSkill(file.bytes, name) } : file);
  }
  return files;
}
