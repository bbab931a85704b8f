import { chmodSync, lstatSync, renameSync } from 'node:fs';
import { join } from 'node:path';
import type { Context } from '../support/context.ts';
import { hasCode, SkillmountError } from '../support/error.ts';
import { listIfExists, listPaths, lstatIfExists, removeInSteps, unlinkIfExists } from '../support/files.ts';
import { isAbandoned, ownedName } from '../support/owner.ts';
import { HOME_FOLDERS, inHome } from '../support/paths.ts';
import { mapInSteps, paced, pause, type Steps } from '../support/pause.ts';
import { clearTemporaries } from '../support/write.ts';
import type { Digest } from './digest.ts';
import { AREAS, type Area, type Cache, cacheOf, lastUse, listDigests, pathOf, readSetIndex } from './layout.ts';
import { withRepairMutex } from './repair.ts';
import { inodeOf } from './scan.ts';
import { isOrphaned, listViews } from './views.ts';

/** What nothing needs any more. */
export interface Garbage {
  sets: Digest[];
  skills: Digest[];
  /** All paths to remove, in an order that never leaves a set without its skills or a tree without its index. */
  paths: string[];
}

/** What dead processes left, and all digests but `roots`, those used since `cutoff`, and the skills of the sets among them. */
export function* findGarbage(cache: Cache, roots: ReadonlySet<string>, cutoff: number): Steps<Garbage> {
  const temporary = [cache.scratch, cache.claims, cache.mutexes];
  refuseLinks([cache.root, ...AREAS.map((area) => join(cache.root, area)), ...temporary, inHome(cache.home, 'views')]);
  const abandoned = temporary.flatMap(listPaths).filter(isAbandoned);

  const kept = new Set(roots);
  function* sweep(area: Area): Steps<Digest[]> {
    const digests = listDigests(cache, area);
    yield* mapInSteps(digests, (digest) => {
      if (lastUse(cache, area, digest) > cutoff) kept.add(digest);
      if (area !== 'sets' || !kept.has(digest)) return;
      for (const skill of readSetIndex(cache, digest) ?? []) kept.add(skill.digest);
    });
    return digests.filter((digest) => !kept.has(digest));
  }
  const [sets, skills, indexes] = [yield* sweep('sets'), yield* sweep('skills'), yield* sweep('index')];
  // A living worktree's view stays even when it is empty, since a running container may have it mounted.
  const views = listViews(cache.home).flatMap((view) => {
    refuseLinks([view.root]);
    if (isOrphaned(cache.home, view)) return view.root;
    return listDigests(view, 'sets').flatMap((set) => (kept.has(set) ? [] : pathOf(view, 'sets', set)));
  });
  const pathsIn = (area: Area, digests: Digest[]) => digests.map((digest) => pathOf(cache, area, digest));
  const published = [...pathsIn('sets', sets), ...pathsIn('skills', skills), ...pathsIn('index', indexes)];
  return { sets, skills, paths: [...abandoned, ...views, ...published] };
}

/** The bytes that removing these paths frees. A file counts only if every hard link to it goes. */
export function* measure(paths: readonly string[]): Steps<number> {
  const linksLeft = new Map<string, number>();
  let bytes = 0;
  function* visit(path: string): Steps {
    yield;
    const stats = lstatSync(path, { bigint: true, throwIfNoEntry: false });
    if (stats?.isDirectory()) for (const name of listIfExists(path)) yield* visit(join(path, name));
    if (!stats?.isFile()) return;
    const left = (linksLeft.get(inodeOf(stats)) ?? Number(stats.nlink)) - 1;
    linksLeft.set(inodeOf(stats), left);
    if (left === 0) bytes += Number(stats.size);
  }
  for (const path of paths) yield* visit(path);
  return bytes;
}

/** Holds the repair mutex, because a repair works on sets that it has not claimed. */
export function removeGarbage(context: Context, { paths }: Garbage): Promise<void> {
  return withRepairMutex(context, async () => {
    for (const path of paths) {
      if (lstatIfExists(path)?.isDirectory()) await paced(removeWhole(cacheOf(context.home), path));
      else unlinkIfExists(path);
      await pause(context.signal);
    }
    clearTemporaries(context.home);
    for (const folder of Object.values(HOME_FOLDERS).map((name) => join(context.home, name))) {
      if (lstatIfExists(folder)?.isDirectory()) clearTemporaries(folder);
    }
  });
}

/** Renames a tree out of the share before deleting it, so that nobody sees half of it. */
function* removeWhole(cache: Cache, tree: string): Steps {
  const doomed = join(cache.scratch, ownedName());
  chmodSync(tree, 0o755);
  try {
    renameSync(tree, doomed);
  } catch (error) {
    // An overlay cannot rename a folder of its lower layer, as in a cache that came with a container's image.
    if (!hasCode(error, 'EXDEV')) throw error;
    yield* removeInSteps(tree);
  }
  yield* removeInSteps(doomed);
}

function refuseLinks(folders: readonly string[]): void {
  const link = folders.find((folder) => lstatIfExists(folder)?.isSymbolicLink());
  if (!link) return;
  throw new SkillmountError(
    'conflict',
    `${link} is a link, and gc removes nothing behind one`,
    'put a real folder there; to keep the cache on another disk, set SKILLMOUNT_HOME',
  );
}
