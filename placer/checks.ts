// Whether what a placement put in the worktree is still as it was left.

import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { setPath } from '../machine/mount/mount-point.ts';
import type { Worktree } from '../resolver/repository.ts';
import type { Context } from '../support/context.ts';
import { hasRealParent, lstatIfExists } from '../support/files.ts';
import { shellCommand, shellQuote } from '../support/text.ts';
import { isGranted } from './claude/grant.ts';
import { SETTINGS_FILE } from './claude/settings-file.ts';
import { exposureError, findExposed } from './hiding/exposure.ts';
import { isOurLink } from './links.ts';
import { wantsGrant } from './paths.ts';
import { readLink } from './records/files.ts';
import type { Link, PlacementRecord } from './records/format.ts';
import { listCopiesFolders } from './writable/folder.ts';

export interface Problem {
  check: 'placement' | 'mount' | 'link' | 'content' | 'hiding' | 'grant' | 'base' | 'layer' | 'shadow';
  message: string;
  hint: string;
}

export const PLACE = 'run: skillmount place';
export const FOR_COPILOT = "to let Copilot read the skills' files, start it with";

/** Where the set itself is not sound, a link that dangles is no problem of its own. */
export async function checkPaths(context: Context, record: PlacementRecord, isSetSound: boolean): Promise<Problem[]> {
  const links = record.links.flatMap((link) => checkLink(record.worktree, link, isSetSound));
  const [hiding, grant] = await Promise.all([checkHiding(context, record), checkGrant(record)]);
  const [folder] = isSetSound ? listCopiesFolders(record.home, record.worktree) : [];
  const copies = folder ? (await import('./writable/check.ts')).checkCopies(context, record, folder.path) : [];
  return [...links, ...copies, ...hiding, ...grant];
}

function checkLink({ root }: Worktree, { path, target }: Link, isSetSound: boolean): Problem[] {
  const absolute = join(root, path);
  const problem = (state: string, hint = PLACE): Problem[] => [{ check: 'link', message: `${path} ${state}`, hint }];
  const stats = lstatIfExists(absolute);
  if (!stats) return problem('is missing, as after git clean -x or git stash --all');
  const actual = readLink(absolute);
  if (actual === target)
    return isSetSound && !existsSync(absolute) ? problem(`dangles: ${target} cannot be reached`) : [];
  const remove = `run: rm ${shellQuote(absolute)} && skillmount place`;
  if (actual !== undefined) return problem(`was retargeted to ${actual}`, isOurLink(absolute) ? PLACE : remove);
  return stats.isDirectory()
    ? problem('was replaced by a folder, as by a checkout')
    : problem('was replaced by a file', remove);
}

async function checkHiding(context: Context, { worktree, links, owned }: PlacementRecord): Promise<Problem[]> {
  const present = [
    ...links.map(({ path }) => path).filter((path) => isOurLink(join(worktree.root, path))),
    ...owned.grants.map(({ file }) => file),
  ].filter((path) => hasRealParent(join(worktree.root, path)));
  return (await findExposed(context, worktree, present)).map((exposure) => {
    const { message, hint } = exposureError(exposure);
    return { check: 'hiding', message, hint };
  });
}

async function checkGrant({ worktree, owned }: PlacementRecord): Promise<Problem[]> {
  const [grant] = owned.grants;
  if (!grant || (await isGranted(worktree, grant))) return [];
  const message = `${grant.file} no longer lets Claude Code read the skills' files${grant.hook ? ', or has lost the hook' : ''}`;
  return [{ check: 'grant', message, hint: PLACE }];
}

/** These agents list the skills, but will not read their bundled files without being told that they may. */
export function adviseAddDir(context: Context, { worktree, home, agents = [], set, owned }: PlacementRecord): void {
  if (!set) return;
  // Both resolve this path when they start. Resolved here, it would be wrong after the next mount or unmount.
  const folders = () => [setPath(context, set), ...listCopiesFolders(home, worktree).map(({ path }) => path)];
  const flag = () => shellCommand(folders().flatMap((folder) => ['--add-dir', folder]));
  if (wantsGrant(context, agents) && owned.grants.length === 0) {
    context.warn(
      'agent',
      `left .claude/${SETTINGS_FILE} alone, as it is tracked, un-ignored, a link or malformed; to let Claude Code read the skills' files, start it with ${flag()}`,
    );
  }
  if (agents.includes('github-copilot')) context.warn('agent', `${FOR_COPILOT} ${flag()}`);
}
