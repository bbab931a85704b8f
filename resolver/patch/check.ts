import { posix } from 'node:path';
import { prefixed, sha256 } from '../../cache/digest.ts';
import type { Context } from '../../support/context.ts';
import type { Disagreement, Project } from '../project/project.ts';
import type { ProjectLocation } from '../repository.ts';
import { readPatch } from './stored.ts';

/** The patch files that differ from the lock. Their skills could not be placed on a machine with an empty cache. */
export async function checkPatches(
  context: Context,
  location: ProjectLocation,
  { folder, pins }: Project,
): Promise<Disagreement[]> {
  const found: Disagreement[] = [];
  for (const { name, patch } of pins) {
    if (!patch) continue;
    const path = posix.join(folder, patch.path);
    // A file that is not in the working copy may only be outside a sparse checkout.
    const text =
      (await readPatch(context, location, path)) ?? (await readPatch(context, { ...location, commit: 'HEAD' }, path));
    if (text === undefined) found.push({ name, message: `${path} is missing` });
    else if (prefixed(sha256(text)) !== patch.hash)
      found.push({ name, message: `${path} has changed since it was pinned` });
  }
  return found;
}
