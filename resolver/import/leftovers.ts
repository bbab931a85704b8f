// What the other tool leaves behind: what can go, the commands that remove it, and what must stay.

import { join, posix, relative, resolve } from 'node:path';
import type { Context } from '../../support/context.ts';
import { isWithin, listIfExists, lstatIfExists, slashed } from '../../support/files.ts';
import { compare, groupBy, shellCommand } from '../../support/text.ts';
import type { Worktree } from '../repository.ts';
import { contains } from '../source/tree.ts';
import { listFiles } from './copies.ts';
import type { ForeignLock } from './formats/lock.ts';
import type { Taken } from './take.ts';

export interface Leftovers {
  /** The other tool's lock and copies that hold nothing beyond the pins and patches, by their paths from the root. */
  leftovers: string[];
  /** The shell commands that remove the leftovers, to be run where the import ran. */
  commands: string[];
  /** The other tool's files that hold something more. `skill` names the pin that a copy is in the way of. */
  kept: { path: string; reason: string; skill?: string }[];
  /** The shell commands that move the kept copies out of the pins' way, into the git folder. */
  setAside: string[];
}

export interface Outcome {
  lock: ForeignLock;
  taken: Taken[];
  /** No entry of the lock was skipped. */
  isWhole: boolean;
}

const TAKE_OUT = 'take the pinned skills out of it, or its tool will install them again';

export async function listLeftovers(context: Context, worktree: Worktree, outcomes: Outcome[]): Promise<Leftovers> {
  const { root } = worktree;
  const locks: string[] = [];
  const copies = new Set<string>();
  const kept = new Map<string, Leftovers['kept'][number]>();
  for (const { lock, taken, isWhole } of outcomes) {
    const reason = whyNeeded({ lock, taken, isWhole });
    for (const file of lock.files.filter((one) => isWithin(root, one))) {
      const path = slashed(relative(root, file));
      if (reason) kept.set(path, { path, reason });
      else locks.push(path);
      const manifest = lock.manifest && posix.join(posix.dirname(path), lock.manifest);
      if (manifest && lstatIfExists(join(root, manifest))) kept.set(manifest, { path: manifest, reason: TAKE_OUT });
    }
    for (const { pin, unsafe, copies: all } of taken) {
      for (const { path, real } of all) {
        const reason = unsafe.has(real) && (path === real ? unsafe.get(real) : `it links to ${real}`);
        if (reason) kept.set(path, { path, reason, skill: pin.name });
        else copies.add(path);
      }
    }
  }
  const removable = [...copies].filter((path) => !kept.has(path)).sort(compare);
  const doomed = [...locks, ...wholeFolders(root, removable)];
  const inTheWay = [...kept.values()].flatMap(({ path, skill }) => (skill ? path : []));
  const here = (path: string) => slashed(relative(context.cwd, resolve(root, path)));
  const moves = [...groupBy(inTheWay, (path) => posix.dirname(path))].flatMap(([folder, paths]) => {
    const target = here(join(worktree.commonDir, 'kept-skills', folder));
    return [
      ['mkdir', '-p', '--', target],
      ['mv', '--', ...paths.map(here), target],
    ];
  });
  const removal = doomed.length > 0 ? [['rm', '-rf', '--', ...doomed.map(here)]] : [];
  const untrack = async (paths: string[]) => {
    const tracked = paths.length > 0 ? await listFiles(context, worktree, paths) : [];
    const committed = paths.filter((path) => tracked.some((file) => contains(path, file)));
    return committed.length > 0 ? [['git', 'rm', '-rqf', '--cached', '--', ...committed.map(here)]] : [];
  };
  return {
    leftovers: [...locks, ...removable],
    commands: [...(await untrack(doomed)), ...removal].map(shellCommand),
    kept: [...kept.values()],
    setAside: [...(await untrack(inTheWay)), ...moves].map(shellCommand),
  };
}

function whyNeeded({ lock, taken, isWhole }: Outcome): string | undefined {
  if (!isWhole) return `it names what was skipped; ${TAKE_OUT}`;
  if (lock.hasMore) return `it asks for more than skills; ${TAKE_OUT}`;
  return taken.some(({ unsafe }) => unsafe.size > 0) ? 'it says where the kept copies came from' : undefined;
}

/** Names a folder in place of its entries if all of them go. Removing it also makes room for the link to the set. */
function wholeFolders(root: string, paths: string[]): string[] {
  return [...groupBy(paths, (path) => posix.dirname(path))].flatMap(([folder, inside]) =>
    listIfExists(join(root, folder)).length === inside.length ? folder : inside,
  );
}
