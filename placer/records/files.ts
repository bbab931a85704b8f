// A placement is recorded twice. The home's record keeps its set from `gc` and holds the remembered options, out of a
// sandboxed agent's reach. A copy in the worktree's git folder goes with the worktree, into a container or to a new
// path, and git deletes it with the worktree, so a later one of the same name starts afresh.

import { existsSync, linkSync, lstatSync, mkdirSync, readlinkSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { sha256 } from '../../cache/digest.ts';
import { cacheOf } from '../../cache/layout.ts';
import { mainCheckout, reopenWorktree, type Worktree } from '../../resolver/repository.ts';
import type { Context } from '../../support/context.ts';
import { ignoring, MISSING, UNWRITABLE } from '../../support/error.ts';
import { isWritable, listPaths, lstatIfExists, readIfExists, unlinkIfExists } from '../../support/files.ts';
import { withMutex } from '../../support/mutex.ts';
import { mapParallel } from '../../support/parallel.ts';
import { inHome } from '../../support/paths.ts';
import { isWindows } from '../../support/platform.ts';
import { clearTemporaries, createFile, makeRealFolder, replaceFile } from '../../support/write.ts';
import { type PlacementRecord, parseRecord } from './format.ts';

export interface Previous {
  record: PlacementRecord;
  /** Somebody else placed this worktree, and we see it from inside their container. */
  guest: boolean;
  /** Only the copy was found, so `gc` does not know of this worktree. */
  unrecorded?: boolean;
}

/** Our folder within a worktree's git folder. */
export function stateFolder({ gitDir }: Worktree): string {
  return join(gitDir, 'skillmount');
}

/** `unplace` leaves this file, so that no hook places the worktree again. */
export function unplacedMark({ gitDir }: Worktree): string {
  return join(gitDir, 'skillmount-unplaced');
}

/** A sandboxed command can make the mark, but it cannot remove our folder. */
export function isUnplaced(worktree: Worktree): boolean {
  return existsSync(unplacedMark(worktree)) && !existsSync(stateFolder(worktree));
}

export function withWorktreeMutex<T>(context: Context, { gitDir }: Worktree, action: () => Promise<T>): Promise<T> {
  return withMutex(context, join(gitDir, 'skillmount-place.mutex'), action);
}

export function readRecord(context: Context, worktree: Worktree): Previous | undefined {
  const files = [copyFile(worktree), recordFile(context, worktree)];
  // If one record cannot be read, the other is used.
  const [copy, own] = files.map(readIfSound);
  if (!copy && !own && files.some(existsSync)) {
    context.warn(
      'damaged',
      `the record of ${worktree.root} cannot be read, so any --base, --agent or --skills-from is forgotten`,
    );
  }
  // A guest may have added links and grants, so the copy says what to remove. The home's record says all the rest.
  if (own && (copy || isLive({ ...own, worktree })))
    return { record: { ...own, worktree, owned: (copy ?? own).owned }, guest: false };
  if (!copy) return undefined;
  const samePlace = copy.mountPoint === context.mountPoint && copy.worktree.gitDir === worktree.gitDir;
  const shownUnder = (root: string) => copy.set !== null && existsSync(join(root, 'sets', copy.set));
  const isRecordable = isWritable(context.home);
  // If our own cache has the set, we are no guest: our record is merely missing or damaged.
  const guest =
    samePlace && shownUnder(context.mountPoint) && !(isRecordable && shownUnder(cacheOf(context.home).root));
  // A sandboxed command can forge the copy, so it never names a layer or a trial. The home knows a moved repository by
  // its old path.
  const trusted = guest ? copy : readIfSound(recordFile(context, copy.worktree));
  const remembered = { ...copy.remembered, skillsFrom: trusted?.remembered.skillsFrom };
  return {
    record: { ...copy, worktree, remembered, trial: trusted?.trial },
    guest,
    unrecorded: !guest && isRecordable,
  };
}

/** The record in the home. A sandbox or container can edit the worktree's copy, but not this. */
export function readOwnRecord(context: Context, worktree: Worktree): PlacementRecord | undefined {
  return parseRecord(recordFile(context, worktree));
}

/** Gives nothing for a record that is damaged, or closed to this user. */
export function readIfSound(file: string): PlacementRecord | undefined {
  return ignoring(['invalid-file', 'EACCES'], () => parseRecord(file));
}

export function writeRecord(context: Context, record: PlacementRecord, guest: boolean): void {
  const content = `${JSON.stringify(record)}\n`;
  makeRealFolder(stateFolder(record.worktree));
  clearTemporaries(stateFolder(record.worktree));
  replaceFile(copyFile(record.worktree), content);
  if (guest) return;
  // A home that cannot be written needs no record, since `gc` cannot remove anything from it.
  ignoring([...UNWRITABLE, ...MISSING], () => {
    const file = recordFile(context, record.worktree);
    mkdirSync(dirname(file), { recursive: true });
    dropAnchor(file, record.worktree);
    replaceFile(file, content, { flush: true });
  });
}

export function deleteRecord(file: string): void {
  for (const path of [file, anchorOf(file)]) ignoring(UNWRITABLE, () => unlinkIfExists(path));
}

/** Keyed by the worktree's git folder, which `git worktree move` leaves where it is. */
export function recordFile({ home }: Context, { gitDir }: Worktree): string {
  return inHome(home, 'records', `${sha256(gitDir).slice(0, 32)}.json`);
}

/** Ends the name of a record whose repository has moved away, and whose old path another has taken. */
export const MOVED = '.moved';

export function listRecordFiles({ home }: Context, suffix = '.json'): string[] {
  return listPaths(inHome(home, 'records')).filter((file) => file.endsWith(suffix));
}

/** The placements whose worktrees are there, without the damaged ones, which `doctor` reports. */
export function readableRecords(context: Context): PlacementRecord[] {
  const read = (file: string) => ignoring(['invalid-file', 'unsupported'], () => readLiveRecord(file));
  return listRecordFiles(context).flatMap((file) => read(file) ?? []);
}

/** A record's placement, if its worktree is there, with the path that it has now. A record that cannot be read throws. */
export function readLiveRecord(file: string): PlacementRecord | undefined {
  const record = parseRecord(file);
  const current = record && { ...record, worktree: whereNow(record.worktree) };
  return current && isLive(current) && existsSync(current.worktree.root) ? current : undefined;
}

export function isLive({ worktree, links }: PlacementRecord): boolean {
  return (
    existsSync(stateFolder(worktree)) ||
    links.some(({ path, target }) => readLink(join(worktree.root, path)) === target)
  );
}

/** Whether a record's git folder still exists somewhere, even after a plain `mv` of the repository. */
export function isAnchored(file: string): boolean {
  return (lstatIfExists(anchorOf(file))?.nlink ?? 0) > 1;
}

export function readLink(path: string): string | undefined {
  const target = ignoring([...MISSING, 'EINVAL'], () => readlinkSync(path));
  // Windows gives a junction's target with a backslash at its end.
  return isWindows ? target?.replace(/[/\\]$/, '') : target;
}

/**
 * Makes two hard links to one empty file, beside the record and in the git folder, so that the link count tells whether
 * that folder still exists. It makes none across file systems.
 */
function dropAnchor(file: string, worktree: Worktree): void {
  const inside = join(stateFolder(worktree), 'anchor');
  const [anchor, twin] = [anchorOf(file), inside].map((path) =>
    lstatSync(path, { bigint: true, throwIfNoEntry: false }),
  );
  if (anchor && anchor.nlink > 1) {
    if (anchor.ino === twin?.ino) return;
    const moved = `${file}.${anchor.ino}${MOVED}`;
    ignoring(['EEXIST'], () => linkSync(anchorOf(file), anchorOf(moved)));
    ignoring(['EEXIST', 'ENOENT'], () => linkSync(file, moved));
  }
  for (const old of [inside, anchorOf(file)]) unlinkIfExists(old);
  createFile(inside, '');
  ignoring(['EXDEV', 'EPERM', 'ENOTSUP'], () => linkSync(inside, anchorOf(file)));
}

/** The git folder of the main checkout, and of each linked worktree. */
export function gitFoldersOf({ commonDir }: Worktree): string[] {
  return [commonDir, ...listPaths(join(commonDir, 'worktrees'))];
}

/** Every worktree of the repository, where git last knew it to be. It may have been moved or deleted since. */
export function worktreesOf(repository: Worktree): Worktree[] {
  const { commonDir } = repository;
  return gitFoldersOf(repository).map((gitDir) => {
    const expected = { root: mainCheckout(repository), gitDir, commonDir };
    if (gitDir !== commonDir)
      return gitDir === repository.gitDir && repository.root !== gitDir ? repository : whereNow(expected);
    // Only the record knows where the main checkout of a submodule is.
    const recorded = expected.root === commonDir && readIfSound(copyFile(expected));
    return recorded ? { ...expected, root: recorded.worktree.root } : expected;
  });
}

/** The worktrees of the repository that are still where git knows them to be. */
export async function openWorktreesOf(context: Context, repository: Worktree): Promise<Worktree[]> {
  const opened = await mapParallel(worktreesOf(repository), async ({ root, gitDir }) => {
    const worktree = await reopenWorktree(context, root);
    return worktree?.gitDir === gitDir ? [worktree] : [];
  });
  return opened.flat();
}

/** A linked worktree's git folder knows where `git worktree move` has taken it. */
export function whereNow(worktree: Worktree): Worktree {
  const pointer = worktree.gitDir === worktree.commonDir ? undefined : readIfExists(join(worktree.gitDir, 'gitdir'));
  return pointer ? { ...worktree, root: dirname(resolve(worktree.gitDir, pointer.toString().trimEnd())) } : worktree;
}

function anchorOf(file: string): string {
  return `${file}.anchor`;
}

export function copyFile(worktree: Worktree): string {
  return join(stateFolder(worktree), 'record.json');
}
