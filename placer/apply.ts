// The writes of a placement. Their order leaves every link hidden, recorded and whole, wherever the process is killed.
import type { Worktree } from '../resolver/repository.ts';
import type { Context } from '../support/context.ts';
import { applySettings, planGrant, rescueIfOverwritten, type SettingsChange } from './grant.ts';
import { exposureError, type Hiding, hide, unhide, writeRules } from './hide.ts';
import { createLinks, missingFolders, removeEmptyFolders, removeLinks } from './links.ts';
import { type PlacementRecord, writeRecord } from './records.ts';

type Owned = PlacementRecord['owned'];

export const NOTHING_OWNED: Owned = { sets: [], links: [], folders: [], grants: [] };

/** Takes a worktree from what we own in it now to `next`. Gives the record as it ends up. */
export async function applyPlacement(
  context: Context,
  hiding: Hiding,
  before: Owned | undefined,
  next: Omit<PlacementRecord, 'owned'>,
  wanted: SettingsChange | undefined,
): Promise<PlacementRecord> {
  const { worktree, guest } = hiding;
  const old = before ?? NOTHING_OWNED;
  const links = next.links.map(({ path }) => path);
  // Our link to a whole folder stands in the way of links inside it.
  removeLinks(
    worktree,
    old.links.filter((link) => links.some((path) => path.startsWith(`${link}/`))),
  );

  const paths = [...links, ...(wanted ? [wanted.file] : [])];
  const exposed = await hide(context, hiding, paths, union(pathsOf(old), paths));
  const exposedLinks = exposed.filter(({ path }) => path !== wanted?.file);
  if (exposedLinks[0]) {
    removeLinks(
      worktree,
      exposedLinks.map(({ path }) => path),
    );
    if (before) writeRules(context, hiding, pathsOf(before));
    else await unhide(context, worktree);
    throw exposureError(exposedLinks[0]);
  }

  const settings = exposed.length === 0 ? wanted : undefined;
  const grants = settings?.grant ? [settings.grant] : [];
  const needed = [...links, ...grants.map(({ file }) => file)];
  const folders = union(old.folders, missingFolders(worktree, needed));
  const owned = {
    sets: next.set ? [next.set] : [],
    links,
    grants,
    folders: folders.filter((folder) => needed.some((path) => path.startsWith(`${folder}/`))),
  };
  const both = {
    sets: union(owned.sets, old.sets),
    links: union(links, old.links),
    grants: union(grants, old.grants),
    folders,
  };
  writeRecord(context, { ...next, owned: both }, guest);

  if (settings) applySettings(worktree, settings);
  createLinks(worktree, next.links);
  await release(context, worktree, both, owned);
  if (needed.length > 0) writeRules(context, hiding, needed);
  else await unhide(context, worktree);
  const record = { ...next, owned };
  writeRecord(context, record, guest);
  return record;
}

/** Takes out of the worktree all that is in `owned` and not in `kept`. Gives the links that it removed. */
export async function release(context: Context, worktree: Worktree, owned: Owned, kept: Owned): Promise<string[]> {
  const stays = new Set([...pathsOf(kept), ...kept.folders]);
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

export function pathsOf({ links, grants }: Owned): string[] {
  return [...links, ...grants.map(({ file }) => file)];
}

function union<T>(first: readonly T[], second: readonly T[]): T[] {
  return [...new Set([...first, ...second])];
}
