// What happens when an agent starts in a worktree.

import { existsSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { findWorktree, mainCheckout, type Worktree } from '../../resolver/repository.ts';
import type { Context, Options } from '../../support/context.ts';
import { inHome } from '../../support/paths.ts';
import type { CommandOptions } from '../../support/programs.ts';
import { FOR_COPILOT, PLACE } from '../checks.ts';
import { isGranted } from '../claude/grant.ts';
import { refreshWorktree } from '../place.ts';
import { readRecord } from '../records/files.ts';
import type { PlacementRecord } from '../records/format.ts';
import { hasOtherSession, noteSession } from './running.ts';

export interface SessionOptions extends Options, CommandOptions {
  /** The agent's process. While it lives, no other agent's start changes this worktree's skills. */
  pid: number;
  /** The agent goes on with an earlier conversation, which keeps the skills that it has. */
  resumed?: boolean;
}

/** Claude Code notices new settings within this time, and until then refuses the files that they grant. */
const GRANT_DELAY_MS = 2_000;

/** Places the worktree again, if it follows. `placed` says whether the agent should list the skills anew. */
export async function startSession(context: Context, options: SessionOptions): Promise<{ placed: boolean }> {
  const worktree = await findWorktree(context);
  // Under `exec`, in a container and for another user, the home that the hook names is out of reach.
  if (!worktree || !existsSync(inHome(context.home, 'records'))) return { placed: false };
  const [own, inMain] = [worktree, { ...worktree, root: mainCheckout(worktree), gitDir: worktree.commonDir }].map(
    (each) => readRecord(context, each),
  );
  const leader = own ?? inMain;
  if (!leader?.record.follow || leader.guest || leader.record.home !== context.home) return { placed: false };

  const [before, main] = [own?.record, inMain?.record];
  // In a linked worktree, Claude Code has read the main checkout's settings too.
  const known = (await Promise.all([before, main].map(grantedFolders))).flat();
  const reason = before && reasonToHold(worktree, options);
  // The session is noted first, so that it is protected even if placing fails.
  if (before) noteSession(worktree, options.pid);
  const warn: Context['warn'] = (code, message) => message.startsWith(FOR_COPILOT) || context.warn(code, message);
  const agents = before ? undefined : main?.remembered.agents;
  const after = await refreshWorktree(
    { ...context, warn },
    worktree,
    { command: options.command, followByDefault: true, agents },
    ({ next }) => {
      if (!reason || next.set === before.set) return true;
      warn('out-of-date', `the skills are out of date, but were kept because ${reason}; to change them, ${PLACE}`);
      return false;
    },
  );
  if (!after) return { placed: false };
  if (!before) noteSession(worktree, options.pid);
  const isNewGrant = (await grantedFolders(after)).some((folder) => !known.includes(folder));
  if (isNewGrant && context.env.CLAUDECODE) await sleep(GRANT_DELAY_MS);
  return { placed: true };
}

async function grantedFolders(record: PlacementRecord | undefined): Promise<string[]> {
  const [grant] = record?.owned.grants ?? [];
  if (!record || !grant || !(await isGranted(record.worktree, grant))) return [];
  return grant.writable ? [...grant.folders, grant.writable] : grant.folders;
}

/** Says why the worktree's skills must stay as they are, if they must. */
function reasonToHold(worktree: Worktree, { pid, resumed }: SessionOptions): string | undefined {
  if (resumed) return 'this conversation began with them';
  return hasOtherSession(worktree, pid) ? 'another agent is running in this worktree' : undefined;
}
