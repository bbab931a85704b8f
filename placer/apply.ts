// The writes of a placement. Their order leaves every link hidden, recorded and whole, wherever the process is killed.
import type { Worktree } from '../resolver/repository.ts';
import type { Context } from '../support/context.ts';
import { applySettings, planGrant, rescueIfOverwritten, type SettingsChange } from './grant.ts';
import { exposureError, hide, unhide, writeRules } from './hide.ts';
import { clearTemporariesBeside, createLinks, missingFolders, removeEmptyFolders, removeLinks } from './links.ts';
import type { Plan } from './plan.ts';
import { type Owned, type PlacementRecord, writeRecord } from './records.ts';

export const NOTHING_OWNED: Owned = { sets: [], links: [], folders: [], grants: [] };

/** Takes a worktree from what we own in it now to what the plan says. Gives the record as it ends up. */
export async function applyPlan(context: Context, plan: Plan): Promise<PlacementRecord> {
  const { worktree, guest, before = NOTHING_OWNED, next, grant } = plan;
  const wanted = grant && (await planGrant(worktree, grant.file, grant.folders(), before.grants));
  // Our link to a whole folder stands in the way of links inside it.
  const inTheWay = before.links.filter((link) => next.links.some(({ path }) => path.startsWith(`${link}/`)));
  removeLinks(worktree, inTheWay);
  const settings = await hideFirst(context, plan, wanted);

  const owned = ownedAfter(plan, settings);
  const both = merge(owned, before);
  writeRecord(context, { ...next, owned: both }, guest);
  if (settings) applySettings(worktree, settings);
  createLinks(worktree, next.links);

  await release(context, worktree, both, owned);
  if (pathsOf(owned).length > 0) writeRules(context, plan, pathsOf(owned));
  else await unhide(context, worktree);
  const record = { ...next, owned };
  writeRecord(context, record, guest);
  return record;
}

/** Hides the old paths and the new. A link that git would still show is refused; settings that it would are dropped. */
async function hideFirst(context: Context, plan: Plan, settings?: SettingsChange): Promise<SettingsChange | undefined> {
  const { worktree, before, next } = plan;
  const paths = [...next.links.map(({ path }) => path), ...(settings ? [settings.file] : [])];
  const exposed = await hide(context, plan, paths, union(pathsOf(before ?? NOTHING_OWNED), paths));
  const links = exposed.filter(({ path }) => path !== settings?.file);
  if (!links[0]) return exposed.length === 0 ? settings : undefined;
  removeLinks(
    worktree,
    links.map(({ path }) => path),
  );
  if (before) writeRules(context, plan, pathsOf(before));
  else await unhide(context, worktree);
  throw exposureError(links[0]);
}

function ownedAfter({ worktree, before, next }: Plan, settings: SettingsChange | undefined): Owned {
  const owned: Owned = {
    sets: next.set ? [next.set] : [],
    links: next.links.map(({ path }) => path),
    grants: settings?.grant ? [settings.grant] : [],
    folders: [],
  };
  const paths = pathsOf(owned);
  const stillUsed = before?.folders.filter((folder) => paths.some((path) => path.startsWith(`${folder}/`)));
  return { ...owned, folders: union(stillUsed ?? [], missingFolders(worktree, paths)) };
}

function merge(first: Owned, second: Owned): Owned {
  return {
    sets: union(first.sets, second.sets),
    links: union(first.links, second.links),
    grants: union(first.grants, second.grants),
    folders: union(first.folders, second.folders),
  };
}

/** Takes out of the worktree all that is in `owned` and not in `kept`. Gives the links that it removed. */
export async function release(context: Context, worktree: Worktree, owned: Owned, kept: Owned): Promise<string[]> {
  const stays = new Set([...pathsOf(kept), ...kept.folders]);
  clearTemporariesBeside(worktree, pathsOf(owned));
  const removed = removeLinks(
    worktree,
    owned.links.filter((path) => !stays.has(path)),
  );
  for (const file of new Set(owned.grants.map((grant) => grant.file))) {
    if (stays.has(file) || (await rescueIfOverwritten(context, worktree, file, owned.grants))) continue;
    const change = await planGrant(worktree, file, [], owned.grants);
    if (change) applySettings(worktree, change);
  }
  removeEmptyFolders(
    worktree,
    owned.folders.filter((folder) => !stays.has(folder)),
  );
  return removed;
}

function pathsOf({ links, grants }: Owned): string[] {
  return [...links, ...grants.map(({ file }) => file)];
}

function union<T>(first: readonly T[], second: readonly T[]): T[] {
  return [...new Set([...first, ...second])];
}
