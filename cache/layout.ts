import { existsSync, mkdirSync, utimesSync } from 'node:fs';
import { join } from 'node:path';
import { ignore, ignoring, MISSING, UNWRITABLE } from '../support/error.ts';
import { listIfExists, lstatIfExists, readIfExists, removeInSteps } from '../support/files.ts';
import { makeFolder, prepareHome } from '../support/home.ts';
import { keepAlive, ownedName } from '../support/owner.ts';
import { inHome } from '../support/paths.ts';
import { paced } from '../support/pause.ts';
import {
  type Digest,
  type FileEntry,
  isDigest,
  parseSetIndex,
  parseSkillIndex,
  type SetEntry,
  sha256,
} from './digest.ts';

export const AREAS = ['index', 'sets', 'skills'] as const;
export type Area = (typeof AREAS)[number];

/** Anything laid out as the share: the local cache, or what the mount point shows. It can only be read. */
export interface CacheView {
  root: string;
}

export interface Cache extends CacheView {
  home: string;
  /** Scratch folders. On the cache's file system, so that publishing is a rename. */
  scratch: string;
  mutexes: string;
  claims: string;
  /** What a repair took out of the cache, since it may be somebody's edit. */
  setAside: string;
}

export function cacheOf(home: string): Cache {
  return {
    home,
    root: inHome(home, 'published'),
    scratch: inHome(home, 'scratch'),
    mutexes: inHome(home, 'mutexes'),
    claims: inHome(home, 'claims'),
    setAside: inHome(home, 'setAside'),
  };
}

/** Makes the cache's folders. The home keeps other users out; below it a mount or container must be able to read. */
export function initCache(cache: Cache): void {
  const folders = [...AREAS.map((area) => join(cache.root, area)), cache.scratch, cache.mutexes, cache.claims];
  prepareHome(cache.home);
  if (folders.every(existsSync)) return;
  for (const folder of folders) makeFolder(folder, 0o755);
}

export function pathOf(view: CacheView, area: Area, digest: Digest): string {
  return join(view.root, area, digest);
}

export function has(view: CacheView, area: Area, digest: Digest): boolean {
  return existsSync(pathOf(view, area, digest));
}

export function listDigests(view: CacheView, area: Area): Digest[] {
  return listIfExists(join(view.root, area)).filter(isDigest);
}

/** An index's text. One that does not hash to its digest counts as missing. */
export function readIndex(view: CacheView, digest: Digest): string | undefined {
  const bytes = ignoring(['EISDIR'], () => readIfExists(pathOf(view, 'index', digest)));
  return bytes && sha256(bytes) === digest ? bytes.toString() : undefined;
}

/** A skill's files. Nothing if the index is missing, damaged or a set's. */
export function readSkillIndex(view: CacheView, digest: Digest): FileEntry[] | undefined {
  const index = readIndex(view, digest);
  return index === undefined ? undefined : ignoring(['integrity'], () => parseSkillIndex(index, digest));
}

/** A set's skills. Nothing if the index is missing, damaged or a skill's. */
export function readSetIndex(view: CacheView, digest: Digest): SetEntry[] | undefined {
  const index = readIndex(view, digest);
  return index === undefined ? undefined : ignoring(['integrity'], () => parseSetIndex(index, digest));
}

/** Notes that a skill or set was placed, fetched or served just now. It is kept as its index's mtime, for `gc`. */
export function markUsed(cache: Cache, digest: Digest): void {
  const now = new Date();
  ignoring([...MISSING, ...UNWRITABLE], () => utimesSync(pathOf(cache, 'index', digest), now, now));
}

export function lastUse(cache: Cache, area: Area, digest: Digest): number {
  return (lstatIfExists(pathOf(cache, 'index', digest)) ?? lstatIfExists(pathOf(cache, area, digest)))?.mtimeMs ?? 0;
}

/** Runs `action` with an empty folder that is removed afterwards, by `gc` if this process is killed. */
export async function withScratch<T>(cache: Cache, action: (folder: string) => T | Promise<T>): Promise<T> {
  initCache(cache);
  const folder = join(cache.scratch, ownedName());
  mkdirSync(folder, 0o700);
  const stop = keepAlive(folder);
  try {
    return await action(folder);
  } finally {
    stop();
    // A program that was just stopped may still be writing there. `gc` takes what is left.
    await paced(removeInSteps(folder)).catch(ignore([...MISSING, 'ENOTEMPTY']));
  }
}

export function fileMode({ executable }: { executable: boolean }): number {
  return executable ? 0o555 : 0o444;
}

export const FOLDER_MODE = 0o555;
export const INDEX_MODE = 0o444;
