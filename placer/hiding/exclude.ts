// The repository's `info/exclude`. Our block holds each rule once, for as long as some worktree's record needs it.

import { dirname, join } from 'node:path';
import type { Worktree } from '../../resolver/repository.ts';
import type { Context } from '../../support/context.ts';
import { ignoring } from '../../support/error.ts';
import { hasRealParent, unlinkIfExists } from '../../support/files.ts';
import { withMutex } from '../../support/mutex.ts';
import { clearTemporaries, makeRealFolder, replaceFile } from '../../support/write.ts';
import { copyFile, worktreesOf } from '../records/files.ts';
import { parseRecord } from '../records/format.ts';
import { readIgnoreFile, rulesIn, withRules } from './block.ts';
import { EXCLUDE } from './rules.ts';

/** Drops the rules that no worktree needs. `own` are this worktree's, since its record may still list older ones. */
export async function pruneExcludes(context: Context, worktree: Worktree, own: readonly string[] = []): Promise<void> {
  await editExcludes(context, worktree, (text) => {
    const rules = rulesIn(text);
    // A record that cannot be read may need any of them.
    const needed = rules && ignoring(['invalid-file', 'EACCES'], () => new Set([...own, ...neededByOthers(worktree)]));
    return needed ? withRules(text, rules.filter(needed.has, needed)) : text;
  });
}

/** A file that is a link, or lies behind one, is left alone, and gives false. */
export function editExcludes(
  context: Context,
  { commonDir }: Worktree,
  edit: (text: string) => string,
): Promise<boolean> {
  const file = join(commonDir, EXCLUDE);
  return withMutex(context, join(commonDir, 'skillmount-exclude.mutex'), () => {
    const before = hasRealParent(file) ? readIgnoreFile(file) : undefined;
    if (before === undefined) return false;
    const after = edit(before);
    if (after === before) return true;
    makeRealFolder(dirname(file));
    clearTemporaries(dirname(file));
    if (after === '') unlinkIfExists(file);
    else replaceFile(file, Buffer.from(after, 'latin1'), { flush: true });
    return true;
  });
}

function neededByOthers(worktree: Worktree): string[] {
  return worktreesOf(worktree)
    .filter(({ gitDir }) => gitDir !== worktree.gitDir)
    .flatMap((other) => parseRecord(copyFile(other))?.owned.ignores?.[EXCLUDE] ?? []);
}
