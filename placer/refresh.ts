// Our exclude file holds a copy of the user's global ignore rules. A stale copy would let `git add` take their secrets.
import { existsSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { setImmediate, setTimeout as sleep } from 'node:timers/promises';
import { findWorktree, type Worktree } from '../resolver/repository.ts';
import { type Context, type Options, withContext } from '../support/context.ts';
import { MISSING, recoverable, unless } from '../support/error.ts';
import { configFiles, readGitConfig, userIgnoreFile } from './git-config.ts';
import { refreshRules } from './hide.ts';
import { listRecordFiles, parseRecord, readRecord, stateFolder, whereNow, withWorktreeMutex } from './records.ts';

const POLL_MS = 1000;

/** Copies the rules again for the worktree at `cwd`, if it is placed. */
export function refreshWorktree(options: Options): Promise<void> {
  return withContext(options, async (context) => {
    await warnOnFailure(context, async () => {
      const worktree = await findWorktree(context);
      return worktree ? refresh(context, worktree) : [];
    });
  });
}

/** Keeps the copy fresh in every placed worktree until the signal aborts. git is asked only after a file has changed. */
export async function keepRulesFresh(context: Context): Promise<void> {
  let known = new Map<string, { files: string[]; stamps: string }>();
  while (!context.signal?.aborted) {
    const stamps = new Map<string, string>();
    const stampsOf = (files: string[]) =>
      files.map((file) => stamps.get(file) ?? stamps.set(file, stampOf(file)).get(file)).join();
    const next: typeof known = new Map();
    for (const file of listRecordFiles(context)) {
      const last = known.get(file);
      const now = last ? stampsOf(last.files) : '';
      const files = last?.stamps === now ? last.files : await refreshRecord(context, file);
      // Only a stamp from before the copy can vouch for it, so after a change in the files there is one more round.
      next.set(file, { files, stamps: String(files) === String(last?.files) ? now : '' });
      await setImmediate();
    }
    known = next;
    await sleep(POLL_MS, undefined, { ref: false });
  }
}

/** Gives the files whose change calls for another go. */
async function refreshRecord(context: Context, file: string): Promise<string[]> {
  const files = await warnOnFailure(context, async () => {
    const record = parseRecord(file);
    return record ? refresh(context, whereNow(record.worktree)) : [];
  });
  return [file, ...files];
}

/** Refreshing goes on beside other work, which must not fail for it. */
function warnOnFailure(context: Context, action: () => Promise<string[]>): Promise<string[]> {
  return action().catch((cause) => {
    if (!context.signal?.aborted)
      context.warn(`cannot refresh a worktree's ignore rules: ${recoverable(cause).message}`);
    return [];
  });
}

async function refresh(context: Context, worktree: Worktree): Promise<string[]> {
  if (!existsSync(stateFolder(worktree)) || !existsSync(worktree.root)) return [join(worktree.gitDir, 'gitdir')];
  return withWorktreeMutex(context, worktree, async () => {
    const config = await readGitConfig(context, worktree.root);
    refreshRules(context, { worktree, config, guest: readRecord(context, worktree)?.guest ?? false });
    const ignoreFile = userIgnoreFile(context, worktree, config);
    return [...configFiles(context, worktree, config), ...(ignoreFile ? [ignoreFile] : [])];
  });
}

function stampOf(file: string): string {
  const stats = unless([...MISSING, 'EACCES'], () => statSync(file, { throwIfNoEntry: false }));
  return stats ? `${stats.ino} ${stats.ctimeMs} ${stats.size}` : 'absent';
}
