import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { sha256 } from '../../cache/digest.ts';
import { type Damage, describeDamage, scanTree, withoutLitter } from '../../cache/verify.ts';
import { setPath } from '../../machine/mount/mount-point.ts';
import type { Context } from '../../support/context.ts';
import { ignoring } from '../../support/error.ts';
import { isWithin, lstatIfExists } from '../../support/files.ts';
import { shellQuote } from '../../support/text.ts';
import type { PlacementRecord } from '../records/format.ts';

/** Names each copy in which a pinned file has changed. New files are fine, since adding some is what a copy is for. */
export function checkCopies(context: Context, { set, skills, links }: PlacementRecord, folder: string) {
  return skills.flatMap(({ name }) => {
    const copy = join(folder, name);
    if (!set || !links.some(({ target }) => isWithin(copy, target)) || !lstatIfExists(copy)) return [];
    const pinned = withoutLitter(scanTree(join(setPath(context, set), name)).files);
    const damage = pinned.flatMap(({ path, hash }): Damage[] => {
      const stats = lstatIfExists(join(copy, path));
      const isSame = stats?.isFile() && ignoring(['EACCES'], () => sha256(readFileSync(join(copy, path)))) === hash;
      return isSame ? [] : [{ path, kind: stats ? 'changed' : 'missing' }];
    });
    if (damage.length === 0) return [];
    return {
      check: 'content' as const,
      message: `the writable ${name} differs from its pin: ${describeDamage(damage)}`,
      hint: `to discard all its changes, run: rm -rf ${shellQuote(copy)} && skillmount place`,
    };
  });
}
