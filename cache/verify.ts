import { createHash } from 'node:crypto';
import { type BigIntStats, closeSync, constants, fstatSync, lstatSync, openSync, readdirSync, readSync } from 'node:fs';
import { join } from 'node:path';
import { ignoring, MISSING } from '../support/error.ts';
import { listIfExists, lstatIfExists } from '../support/files.ts';
import { isWindows } from '../support/platform.ts';
import { createPause } from '../support/wait.ts';
import { type Digest, type FileEntry, foldersOf, type SetEntry, setDigest, sha256, skillDigest } from './digest.ts';
import { type CacheView, FOLDER_MODE, fileMode, pathOf, readSkillIndex } from './layout.ts';
import { hasLitterName, isLitter } from './litter.ts';

export interface Damage {
  /** Within the tree that was inspected. Empty for the tree itself. */
  path: string;
  kind: 'missing' | 'changed' | 'extra' | 'mode';
}

export interface VerifyTreeOptions {
  /** A WebDAV mount invents modes, and Windows has none. */
  ignoreModes?: boolean;
  /** Hashes by inode. Sets share files as hard links, so with this map each file is read only once. */
  hashed?: Map<string, string>;
  signal?: AbortSignal;
}

/** Re-hashes a set, and names all that differs from what its digest promises. */
export async function verifySet(
  view: CacheView,
  skills: readonly SetEntry[],
  options: VerifyTreeOptions = {},
): Promise<Damage[]> {
  const folder = pathOf(view, 'sets', setDigest(skills));
  const damage = verifySetFolder(folder, skills, options);
  if (damage[0]?.kind === 'missing') return damage;
  const pause = createPause(options.signal);
  for (const { name, digest } of skills) {
    for (const { path, kind } of verifySkill(view, digest, join(folder, name), options)) {
      damage.push({ path: path ? `${name}/${path}` : name, kind });
    }
    await pause();
  }
  return damage;
}

/** Checks a set's own folder, without looking inside its skills. */
export function verifySetFolder(
  folder: string,
  skills: readonly SetEntry[],
  options: VerifyTreeOptions = {},
): Damage[] {
  const stats = lstatIfExists(folder);
  if (!stats?.isDirectory()) return [{ path: '', kind: 'missing' }];
  const names = new Set(skills.map(({ name }) => name));
  const damage = listIfExists(folder).flatMap((path): Damage[] =>
    names.has(path) || isLitter(join(folder, path)) ? [] : [{ path, kind: 'extra' }],
  );
  if (checksModes(options) && (stats.mode & 0o777) !== FOLDER_MODE) damage.push({ path: '', kind: 'mode' });
  return damage;
}

/** Re-hashes one copy of a skill. The index is read only if the digest differs, to name what is wrong. */
export function verifySkill(
  view: CacheView,
  digest: Digest,
  folder: string,
  options: VerifyTreeOptions = {},
): Damage[] {
  if (!lstatIfExists(folder)?.isDirectory()) return [{ path: '', kind: 'missing' }];
  const found = scanTree(folder, options);
  const expected = filesMatching(found, digest) ?? readSkillIndex(view, digest);
  return expected ? difference(expected, found, checksModes(options)) : [{ path: '', kind: 'changed' }];
}

/** The files that were found, with or without a file manager's litter, if they make up the skill `digest`. */
export function filesMatching({ files }: Scan, digest: Digest): FileEntry[] | undefined {
  return [files, withoutLitter(files)].find((candidate) => skillDigest(candidate) === digest);
}

export function withoutLitter(files: readonly FileEntry[]): FileEntry[] {
  return files.filter(({ path }) => !hasLitterName(path));
}

/** Names a file across its hard links. Inode numbers can exceed 2^53, and an overlay's layers each have their own. */
export function inodeOf({ dev, ino }: BigIntStats): string {
  return `${dev}:${ino}`;
}

interface Scan {
  files: (FileEntry & { mode: number })[];
  folders: { path: string; mode: number }[];
  /** Links, devices and whatever cannot be read. */
  others: string[];
}

const UNREADABLE = [...MISSING, 'EACCES', 'ELOOP'];

export function scanTree(folder: string, { hashed }: VerifyTreeOptions = {}): Scan {
  const found: Scan = { files: [], folders: [], others: [] };
  scan(folder, '', found, hashed);
  return found;
}

function scan(root: string, folder: string, found: Scan, hashed: VerifyTreeOptions['hashed']): void {
  const absolute = `${root}/${folder}`;
  found.folders.push({ path: folder, mode: (ignoring(UNREADABLE, () => lstatSync(absolute).mode) ?? 0) & 0o777 });
  for (const entry of ignoring(UNREADABLE, () => readdirSync(absolute, { withFileTypes: true })) ?? []) {
    const path = folder ? `${folder}/${entry.name}` : entry.name;
    const file = entry.isFile() && ignoring(UNREADABLE, () => hashFile(root, path, hashed));
    if (file) found.files.push(file);
    else if (entry.isDirectory()) scan(root, path, found, hashed);
    else found.others.push(path);
  }
}

const buffer = Buffer.allocUnsafeSlow(256 * 1024);

function hashFile(root: string, path: string, hashed: VerifyTreeOptions['hashed']): Scan['files'][number] {
  const fd = openSync(`${root}/${path}`, constants.O_RDONLY | constants.O_NOFOLLOW);
  try {
    const { mode, size } = fstatSync(fd);
    const inode = hashed ? inodeOf(fstatSync(fd, { bigint: true })) : '';
    const hash = hashed?.get(inode) ?? hashContent(fd, size);
    hashed?.set(inode, hash);
    return { path, hash, executable: (mode & 0o100) !== 0, size, mode: mode & 0o777 };
  } finally {
    closeSync(fd);
  }
}

function hashContent(fd: number, size: number): string {
  const next = () => buffer.subarray(0, readSync(fd, buffer, 0, buffer.length, null));
  let chunk = next();
  if (chunk.length === size) return sha256(chunk);
  const running = createHash('sha256');
  for (; chunk.length > 0; chunk = next()) running.update(chunk);
  return running.digest('hex');
}

function difference(expected: readonly FileEntry[], found: Scan, modes: boolean): Damage[] {
  const damage: Damage[] = [];
  const folders = new Set(['', ...foldersOf(expected)]);
  const unseen = new Map(expected.map((file) => [file.path, file]));
  for (const { path, mode } of found.folders) {
    if (!folders.has(path)) damage.push({ path, kind: 'extra' });
    else if (modes && mode !== FOLDER_MODE) damage.push({ path, kind: 'mode' });
  }
  for (const { path, hash, mode } of found.files) {
    const file = unseen.get(path);
    unseen.delete(path);
    if (!file && hasLitterName(path)) continue;
    if (!file) damage.push({ path, kind: 'extra' });
    else if (file.hash !== hash) damage.push({ path, kind: 'changed' });
    else if (modes && mode !== fileMode(file)) damage.push({ path, kind: 'mode' });
  }
  for (const path of found.others) damage.push({ path, kind: unseen.delete(path) ? 'changed' : 'extra' });
  for (const path of unseen.keys()) damage.push({ path, kind: 'missing' });
  return damage;
}

function checksModes({ ignoreModes = isWindows }: VerifyTreeOptions): boolean {
  return !ignoreModes;
}

/** Damage in a few words, for a message. */
export function describeDamage([first, ...rest]: readonly Damage[]): string {
  const words = { missing: 'is missing', changed: 'has changed', extra: 'does not belong', mode: 'has the wrong mode' };
  if (!first) return 'nothing is wrong';
  return `${first.path || 'its folder'} ${words[first.kind]}${rest.length > 0 ? `, and ${rest.length} more` : ''}`;
}
