// Which files of a layer's skill enter the cache. Whoever can read the share can read them there, so what their owner
// keeps private stays out.

import { lstatSync, readdirSync, realpathSync, type Stats, statSync } from 'node:fs';
import { dirname, join, relative, resolve, sep } from 'node:path';
import { ignoring, MISSING } from '../../support/error.ts';
import { isWithin, realPath } from '../../support/files.ts';
import { checkLimit } from '../../support/limits.ts';
import { pause } from '../../support/pause.ts';
import { compare } from '../../support/text.ts';
import { fileBlobs, LITTER } from '../source/folder.ts';
import { joinPath, type Listed, listedTree, type Tree } from '../source/tree.ts';
import type { IgnoreCheck } from './ignored.ts';

/** Each completes the sentence "left out x, …". */
const REASONS = {
  ignored: 'which git ignores',
  private: 'which only the owner can read',
  broken: 'since the link dangles or loops',
  forbidden: "since the link leads into the worktree, skillmount's cache or a .git folder",
  foreign: 'since the link is committed and leads out of its repository',
};

export interface LeftOut {
  /** Within the skill. */
  path: string;
  isFolder: boolean;
  reason: string;
}

export interface WalkOptions {
  /** The real path of the layer. */
  layer: string;
  ignores: IgnoreCheck;
  /** Whether a layer may not reach this real path. */
  isForbidden(path: string): boolean;
}

/** A file or folder of the skill. `path` and `real` differ if it is a link, and `stats` are of `real`. */
interface Entry {
  path: string;
  real: string;
  stats: Stats;
}

/** The skill in this real folder, as a tree with its links followed. A folder that is left out is never opened. */
export async function walkSkill(folder: string, options: WalkOptions): Promise<{ tree: Tree; leftOut: LeftOut[] }> {
  const judge = createJudge(folder, options);
  const files: Listed[] = [];
  const leftOut: LeftOut[] = [];
  let visits = 0;

  async function walk(real: string, shown: string, above: string[]): Promise<void> {
    await pause();
    const route = [...above, real];
    checkLimit('pathSegments', route.length, join(folder, shown));
    const names = readdirSync(real).filter((name) => !LITTER.has(name));
    // Links can multiply folders without adding one file, so all entries are counted, against four times the limit.
    visits += names.length;
    checkLimit('skillFiles', visits / 4, folder);
    await Promise.all(names.map((name) => visit(join(real, name), joinPath(shown, name), route)));
  }

  async function visit(path: string, shown: string, route: string[]): Promise<void> {
    const entry = entryAt(path);
    const loops = entry && route.some((open) => isWithin(entry.real, open));
    const reason = entry && !loops ? await judge(entry) : REASONS.broken;
    if (reason) leftOut.push({ path: shown, isFolder: entry?.stats.isDirectory() ?? false, reason });
    else if (entry?.stats.isDirectory()) await walk(entry.real, shown, route);
    else if (entry?.stats.isFile())
      files.push({ path: shown, id: entry.real, mode: entry.stats.mode & 0o100 ? '100755' : '100644' });
  }

  await walk(folder, '', []);
  const tree = listedTree(files, fileBlobs(resolve));
  return { tree, leftOut: leftOut.sort((a, b) => compare(a.path, b.path)) };
}

function entryAt(path: string): Entry | undefined {
  return ignoring([...MISSING, 'ELOOP', 'EACCES'], () => {
    const stats = lstatSync(path);
    return stats.isSymbolicLink()
      ? { path, real: realpathSync.native(path), stats: statSync(path) }
      : { path, real: path, stats };
  });
}

/** Gives a function that says why an entry of this skill stays out, if it does. */
function createJudge(folder: string, { layer, ignores, isForbidden }: WalkOptions) {
  const skillFile = join(folder, 'SKILL.md');
  const skillFiles = [skillFile, realPath(skillFile)];
  const homes = skillFiles.map((file) => dirname(file));
  const isHidden = (path: string) =>
    homes.every((home) => partsOf(relative(home, path)).some((part) => part !== '..' && part.startsWith('.')));
  // Under umask 077 everything is private, so the mode alone does not tell a secret.
  const isAllPrivate = isPrivate(statSync(skillFile)) && homes.some((home) => isPrivate(statSync(home)));
  const isOrdinary = (real: string) => !isHidden(real) && [layer, ...homes].some((home) => isWithin(home, real));
  const isInPrivateFolder = (path: string): boolean => {
    const parent = dirname(path);
    // A private folder above the skill does not count: it holds the skill itself, which the user has chosen to place.
    if (parent === path || homes.some((home) => isWithin(parent, home))) return false;
    return isPrivate(statSync(parent)) || isInPrivateFolder(parent);
  };

  return async ({ path, real, stats }: Entry): Promise<string | undefined> => {
    const isLink = real !== path;
    if (isLink && (isForbidden(real) || partsOf(real).includes('.git'))) return REASONS.forbidden;
    if (isLink && !isWithin(layer, real) && (await ignores.leavesRepository(path, real))) return REASONS.foreign;
    if (path === skillFile) return undefined;
    const isFolder = stats.isDirectory();
    const asked = [...new Set([path, real])].map((at) =>
      ignores.isIgnored({ path: at, isFolder, isLink: at !== real, isHidden: isHidden(at), skillFiles }),
    );
    if ((await Promise.all(asked)).includes(true)) return REASONS.ignored;
    const isClosed = isPrivate(stats) || (isLink && isInPrivateFolder(real));
    return isClosed && !(isAllPrivate && isOrdinary(real)) ? REASONS.private : undefined;
  };
}

function isPrivate(stats: Stats): boolean {
  return (stats.mode & (stats.isDirectory() ? 0o055 : 0o044)) === 0;
}

function partsOf(path: string): string[] {
  return path.split(sep);
}
