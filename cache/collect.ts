import { chmodSync, renameSync } from 'node:fs';
import { join } from 'node:path';
import { listIfExists, lstatIfExists, removeIfEmpty, removeTree } from '../support/files.ts';
import { isAbandoned, ownedName } from '../support/owner.ts';
import { type Area, listDigests, pathOf, readSetIndex, type Store } from './store.ts';

/** What nothing needs any more. */
export interface Garbage {
  sets: string[];
  skills: string[];
  /** All paths to remove, in an order that never leaves a set without its skills or a tree without its index. */
  paths: string[];
}

/** Everything but `roots`, what was used since `cutoff`, and the skills of the sets among those. */
export function findGarbage(store: Store, roots: ReadonlySet<string>, cutoff: number): Garbage {
  const lastUse = (area: Area, digest: string) =>
    (lstatIfExists(pathOf(store, 'index', digest)) ?? lstatIfExists(pathOf(store, area, digest)))?.mtimeMs ?? 0;
  const kept = new Set(roots);
  const sweep = (area: Area) =>
    listDigests(store, area).filter((digest) => {
      // `add` and `update` claim all skills, since they learn their digests only as they go.
      if (lastUse(area, digest) > cutoff || (area !== 'sets' && roots.has('all'))) kept.add(digest);
      if (area === 'sets' && kept.has(digest))
        for (const skill of readSetIndex(store, digest) ?? []) kept.add(skill.digest);
      return !kept.has(digest);
    });
  const [sets, skills, indexes] = [sweep('sets'), sweep('skills'), sweep('index')];
  const abandoned = [store.scratch, store.claims]
    .flatMap((folder) => listIfExists(folder).map((name) => join(folder, name)))
    .filter(isAbandoned);
  const pathsIn = (area: Area, digests: string[]) => digests.map((digest) => pathOf(store, area, digest));
  return {
    sets,
    skills,
    paths: [...abandoned, ...pathsIn('sets', sets), ...pathsIn('skills', skills), ...pathsIn('index', indexes)],
  };
}

/** The bytes that removing these paths frees. A file counts only if every hard link to it goes. */
export function measure(paths: readonly string[]): number {
  const linksLeft = new Map<number, number>();
  let bytes = 0;
  const visit = (path: string) => {
    const stats = lstatIfExists(path);
    if (stats?.isDirectory()) for (const name of listIfExists(path)) visit(join(path, name));
    if (!stats?.isFile()) return;
    const left = (linksLeft.get(stats.ino) ?? stats.nlink) - 1;
    linksLeft.set(stats.ino, left);
    if (left === 0) bytes += stats.size;
  };
  for (const path of paths) visit(path);
  return bytes;
}

export function removeGarbage(store: Store, { paths }: Garbage): void {
  for (const path of paths) {
    if (!lstatIfExists(path)?.isDirectory()) {
      removeTree(path);
      continue;
    }
    // Out of the share in one step, so that nobody sees half a tree.
    const doomed = join(store.scratch, ownedName());
    chmodSync(path, 0o700);
    renameSync(path, doomed);
    removeTree(doomed);
  }
  for (const mutex of listIfExists(store.mutexes).map((name) => join(store.mutexes, name))) {
    for (const entry of listIfExists(mutex).map((name) => join(mutex, name)))
      if (isAbandoned(entry)) removeIfEmpty(entry);
    removeIfEmpty(mutex);
  }
}
