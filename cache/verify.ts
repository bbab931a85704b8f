import { join } from 'node:path';
import { listIfExists, lstatIfExists } from '../support/files.ts';
import { atOnce, paced, pause, type Steps } from '../support/pause.ts';
import { isWindows } from '../support/platform.ts';
import { type Digest, type FileEntry, foldersOf, type SetEntry, setDigest, skillDigest } from './digest.ts';
import { type CacheView, FOLDER_MODE, fileMode, pathOf, readSkillIndex } from './layout.ts';
import { hasLitterName, isBytecode, isBytecodeFolder, isLitter } from './litter.ts';
import { type Hashed, type Scan, scanInSteps } from './scan.ts';

export interface Damage {
  /** Within the tree that was inspected. Empty for the tree itself. */
  path: string;
  kind: 'missing' | 'changed' | 'extra' | 'mode';
  /** Python wrote it, so it is nobody's edit. */
  bytecode?: true;
}

export interface VerifyTreeOptions {
  /** A WebDAV mount invents modes, and Windows has none. */
  ignoreModes?: boolean;
  /** For a check of our own cache that changes nothing. The next placement clears Python's bytecode. */
  ignoreBytecode?: boolean;
  hashed?: Hashed;
  signal?: AbortSignal;
}

/** Re-hashes a set, and names all that differs from what its digest promises. */
export async function verifySet(
  view: CacheView,
  skills: readonly SetEntry[],
  options: VerifyTreeOptions = {},
): Promise<Damage[]> {
  const folder = pathOf(view, 'sets', setDigest(skills));
  await pause(options.signal);
  const damage = verifySetFolder(folder, skills, options.ignoreModes);
  if (damage[0]?.kind === 'missing') return damage;
  for (const { name, digest } of skills) {
    for (const found of await paced(verifySkill(view, digest, join(folder, name), options), options.signal)) {
      damage.push({ ...found, path: found.path ? `${name}/${found.path}` : name });
    }
  }
  return damage;
}

/** Checks a set's own folder, without looking inside its skills. */
export function verifySetFolder(folder: string, skills: readonly SetEntry[], ignoreModes = isWindows): Damage[] {
  const stats = lstatIfExists(folder);
  if (!stats?.isDirectory()) return [{ path: '', kind: 'missing' }];
  const names = new Set(skills.map(({ name }) => name));
  const damage = listIfExists(folder).flatMap((path): Damage[] =>
    names.has(path) || isLitter(join(folder, path)) ? [] : [{ path, kind: 'extra' }],
  );
  if (!ignoreModes && (stats.mode & 0o777) !== FOLDER_MODE) damage.push({ path: '', kind: 'mode' });
  return damage;
}

/** Re-hashes one copy of a skill. The index is read only if the digest differs, to name what is wrong. */
export function* verifySkill(
  view: CacheView,
  digest: Digest,
  folder: string,
  { hashed, ignoreModes = isWindows, ignoreBytecode }: VerifyTreeOptions = {},
): Steps<Damage[]> {
  if (!lstatIfExists(folder)?.isDirectory()) return [{ path: '', kind: 'missing' }];
  const found = yield* scanInSteps(folder, hashed);
  yield;
  const matching = filesMatching(found, digest);
  yield;
  const expected = matching ?? readSkillIndex(view, digest);
  if (!expected) return [{ path: '', kind: 'changed' }];
  yield;
  return difference(expected, found, !ignoreModes).filter(({ bytecode }) => !(bytecode && ignoreBytecode));
}

/** The files that were found, with or without litter and bytecode, if they make up the skill `digest`. */
export function filesMatching({ files }: Scan, digest: Digest): FileEntry[] | undefined {
  if (skillDigest(files) === digest) return files;
  const clean = withoutLitter(files);
  return clean.length < files.length && skillDigest(clean) === digest ? clean : undefined;
}

export function withoutLitter(files: readonly FileEntry[]): FileEntry[] {
  return files.filter(({ path }) => !hasLitterName(path) && !isBytecode(path));
}

export function scanTree(folder: string): Scan {
  return atOnce(scanInSteps(folder));
}

function difference(expected: readonly FileEntry[], found: Scan, modes: boolean): Damage[] {
  const damage: Damage[] = [];
  const folders = new Set(['', ...foldersOf(expected)]);
  const unseen = new Map(expected.map((file) => [file.path, file]));
  for (const { path, mode } of found.folders) {
    if (!folders.has(path)) damage.push({ path, kind: 'extra', ...(isBytecodeFolder(path) && { bytecode: true }) });
    else if (modes && mode !== FOLDER_MODE) damage.push({ path, kind: 'mode' });
  }
  for (const { path, hash, mode } of found.files) {
    const file = unseen.get(path);
    unseen.delete(path);
    if (!file && hasLitterName(path)) continue;
    if (file?.hash !== hash)
      damage.push({ path, kind: file ? 'changed' : 'extra', ...(isBytecode(path) && { bytecode: true }) });
    else if (modes && mode !== fileMode(file)) damage.push({ path, kind: 'mode' });
  }
  for (const path of found.others) damage.push({ path, kind: unseen.delete(path) ? 'changed' : 'extra' });
  for (const path of unseen.keys()) damage.push({ path, kind: 'missing' });
  return damage;
}

/** Damage in a few words, for a message. */
export function describeDamage([first, ...rest]: readonly Damage[]): string {
  const words = { missing: 'is missing', changed: 'has changed', extra: 'does not belong', mode: 'has the wrong mode' };
  if (!first) return 'nothing is wrong';
  return `${first.path || 'its folder'} ${words[first.kind]}${rest.length > 0 ? `, and ${rest.length} more` : ''}`;
}
