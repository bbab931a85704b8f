// A placement is recorded twice. The home's record keeps its set from `gc` and holds the remembered options, out of a
// sandboxed agent's reach. A copy in the worktree's git folder goes with the worktree, into a container or to a new
// path, and git deletes it with the worktree, so a later one of the same name starts afresh.

import { existsSync, linkSync, lstatSync, mkdirSync, readlinkSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { DIGEST, sha256 } from '../cache/digest.ts';
import { storeOf } from '../cache/store.ts';
import type { Base } from '../resolver/project/base.ts';
import type { PinnedSkill } from '../resolver/project/project.ts';
import { mainCheckout, type Worktree } from '../resolver/repository.ts';
import type { Context } from '../support/context.ts';
import { MISSING, SkillmountError, UNWRITABLE, unless } from '../support/error.ts';
import { isWritable, listIfExists, lstatIfExists, readIfExists, unlinkIfExists } from '../support/files.ts';
import { withMutex } from '../support/mutex.ts';
import { isWindows } from '../support/platform.ts';
import { hasShape, matching, optional, parseJson, type Shape } from '../support/shape.ts';
import { clearTemporaries, createFile, makeRealFolder, replaceFile } from '../support/write.ts';

export type PlacedSkill =
  | ({ origin: 'lock' } & PinnedSkill)
  | { origin: 'layer'; name: string; digest: string; layer: string; path: string; shadows: string[] };

export interface Link {
  /** From the worktree's root, with forward slashes. */
  path: string;
  target: string;
}

/** The options that a worktree keeps until `--reset`. */
export interface Remembered {
  base?: string;
  agents?: string[];
  skillsFrom?: string[];
}

export interface PlacementRecord {
  version: 1;
  worktree: Worktree;
  home: string;
  mountPoint: string;
  remembered: Remembered;
  /** Null for a preview, and in a repository that has no base. */
  base: Base | null;
  preview: boolean;
  lockHash: string;
  /** Null when there are no skills. */
  set: string | null;
  skills: PlacedSkill[];
  links: Link[];
  /** While a placement is under way, it covers both the old and the new. */
  owned: Owned;
}

/** What is ours to remove. */
export interface Owned {
  sets: string[];
  links: string[];
  folders: string[];
  grants: Grant[];
  /** Absent until a worktree that 0.1.0 placed has been migrated. */
  ignores?: Ignores;
}

/** Our rules, by the ignore file that holds them. */
export type Ignores = Record<string, string[]>;

/** The entries in Claude Code's settings that let it read a set. */
export interface Grant {
  /** From the worktree's root. */
  file: string;
  folders: string[];
  /** The hash of the file as we left it, which saves parsing it. */
  written: string;
}

const SKILL: Shape = { name: 'string', digest: matching(/^sha256:[0-9a-f]{64}$/), path: 'string' };
const ORIGINS: Record<string, Shape> = { lock: { source: 'string' }, layer: { layer: 'string', shadows: ['string'] } };
const RECORD: Shape = {
  version: (version) => version === 1,
  worktree: { root: 'string', gitDir: 'string', commonDir: 'string' },
  home: 'string',
  mountPoint: 'string',
  remembered: { base: 'string?', agents: optional(['string']), skillsFrom: optional(['string']) },
  base: (base) => base === null || hasShape(base, { ref: 'string', commit: 'string' }),
  preview: 'boolean',
  lockHash: 'string',
  set: (set) => set === null || hasShape(set, matching(DIGEST)),
  skills: [(skill) => hasShape(skill, SKILL) && hasShape(skill, ORIGINS[(skill as PlacedSkill).origin] ?? '')],
  links: [{ path: 'string', target: 'string' }],
  owned: {
    sets: ['string'],
    links: ['string'],
    folders: ['string'],
    grants: [{ file: 'string', folders: ['string'], written: 'string' }],
    ignores: optional({ '*': [matching(/^.+$/)] }),
  },
};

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

export function withWorktreeMutex<T>(context: Context, { gitDir }: Worktree, action: () => Promise<T>): Promise<T> {
  return withMutex(context, join(gitDir, 'skillmount-place.mutex'), action);
}

export function readRecord(context: Context, worktree: Worktree): Previous | undefined {
  const files = [copyFile(worktree), recordFile(context, worktree)];
  // Either record stands in for the other.
  const [copy, own] = files.map((file) => unless(['invalid-file', 'EACCES'], () => parseRecord(file)));
  if (!copy && !own && files.some(existsSync)) {
    context.warn(`the record of ${worktree.root} cannot be read, so any --base, --agent or --skills-from is forgotten`);
  }
  // A guest may have added links and grants, so what to remove comes from the copy. Nothing else does.
  if (own && (copy || isLive({ ...own, worktree })))
    return { record: { ...own, worktree, owned: (copy ?? own).owned }, guest: false };
  if (!copy) return undefined;
  const samePlace = copy.mountPoint === context.mountPoint && copy.worktree.gitDir === worktree.gitDir;
  const shownUnder = (root: string) => copy.set !== null && existsSync(join(root, 'sets', copy.set));
  const isRecordable = isWritable(context.home);
  // If our own store has the set, it is our record that is missing or damaged.
  const guest =
    samePlace && shownUnder(context.mountPoint) && !(isRecordable && shownUnder(storeOf(context.home).root));
  // A sandboxed command can forge the copy, so it never names a layer. The home knows a moved repository by its old path.
  const moved = unless(['invalid-file', 'EACCES'], () => parseRecord(recordFile(context, copy.worktree)));
  const skillsFrom = (guest ? copy : moved)?.remembered.skillsFrom;
  return {
    record: { ...copy, worktree, remembered: { ...copy.remembered, skillsFrom } },
    guest,
    unrecorded: !guest && isRecordable,
  };
}

export function writeRecord(context: Context, record: PlacementRecord, guest: boolean): void {
  const content = `${JSON.stringify(record)}\n`;
  makeRealFolder(stateFolder(record.worktree));
  clearTemporaries(stateFolder(record.worktree));
  replaceFile(copyFile(record.worktree), content);
  if (guest) return;
  // Where the home cannot be written, nothing can be collected from it either.
  unless([...UNWRITABLE, ...MISSING], () => {
    const file = recordFile(context, record.worktree);
    mkdirSync(dirname(file), { recursive: true });
    dropAnchor(file, record.worktree);
    replaceFile(file, content, { flush: true });
  });
}

export function deleteRecord(file: string): void {
  for (const path of [file, anchorOf(file)]) unless(UNWRITABLE, () => unlinkIfExists(path));
}

/** Keyed by the worktree's git folder, which `git worktree move` leaves where it is. */
export function recordFile({ home }: Context, { gitDir }: Worktree): string {
  return join(home, 'worktrees', `${sha256(gitDir).slice(0, 32)}.json`);
}

/** Ends the name of a record whose repository has moved away, and whose old path another has taken. */
export const MOVED = '.moved';

export function listRecordFiles({ home }: Context, suffix = '.json'): string[] {
  const folder = join(home, 'worktrees');
  return listIfExists(folder).flatMap((name) => (name.endsWith(suffix) ? join(folder, name) : []));
}

/** The placements whose worktrees are there, each with the path that it has now. A record that cannot be read throws. */
export function listRecords(context: Context, files = listRecordFiles(context)): PlacementRecord[] {
  return files.flatMap((file) => {
    const record = parseRecord(file);
    const current = record && { ...record, worktree: whereNow(record.worktree) };
    return current && isLive(current) && existsSync(current.worktree.root) ? current : [];
  });
}

export function parseRecord(file: string): PlacementRecord | undefined {
  const bytes = unless(['EISDIR'], () => readIfExists(file));
  if (!bytes) return undefined;
  const record = parseJson(bytes) as Partial<PlacementRecord> | undefined;
  if (hasShape(record, RECORD)) return record as PlacementRecord;
  if (Number(record?.version) > 1)
    throw new SkillmountError('unsupported', `${file} was written by a newer release`, 'upgrade skillmount');
  throw new SkillmountError(
    'invalid-file',
    `the placement record ${file} cannot be read`,
    'run skillmount place in its worktree to write it again, or delete it if that worktree is gone',
  );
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
  const target = unless([...MISSING, 'EINVAL'], () => readlinkSync(path));
  // Windows gives a junction's target with a backslash at its end.
  return isWindows ? target?.replace(/[/\\]$/, '') : target;
}

/** Two hard links to one empty file, beside the record and in the git folder. Possible only on one file system. */
function dropAnchor(file: string, worktree: Worktree): void {
  const inside = join(stateFolder(worktree), 'anchor');
  const [anchor, twin] = [anchorOf(file), inside].map((path) =>
    lstatSync(path, { bigint: true, throwIfNoEntry: false }),
  );
  if (anchor && anchor.nlink > 1) {
    if (anchor.ino === twin?.ino) return;
    const moved = `${file}.${anchor.ino}${MOVED}`;
    unless(['EEXIST'], () => linkSync(anchorOf(file), anchorOf(moved)));
    unless(['EEXIST', 'ENOENT'], () => linkSync(file, moved));
  }
  for (const old of [inside, anchorOf(file)]) unlinkIfExists(old);
  createFile(inside, '');
  unless(['EXDEV', 'EPERM', 'ENOTSUP'], () => linkSync(inside, anchorOf(file)));
}

/** The git folder of the main checkout, and of each linked worktree. */
export function gitFoldersOf({ commonDir }: Worktree): string[] {
  const linked = join(commonDir, 'worktrees');
  return [commonDir, ...listIfExists(linked).map((name) => join(linked, name))];
}

/** Every worktree of the repository, where git last knew it to be. It may have been moved or deleted since. */
export function worktreesOf(repository: Worktree): Worktree[] {
  const { commonDir } = repository;
  return gitFoldersOf(repository).map((gitDir) => {
    const expected = { root: mainCheckout(repository), gitDir, commonDir };
    if (gitDir !== commonDir)
      return gitDir === repository.gitDir && repository.root !== gitDir ? repository : whereNow(expected);
    // Only the record knows where the main checkout of a submodule is.
    const recorded =
      expected.root === commonDir && unless(['invalid-file', 'EACCES'], () => parseRecord(copyFile(expected)));
    return recorded ? { ...expected, root: recorded.worktree.root } : expected;
  });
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
