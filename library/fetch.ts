import { basename, dirname, resolve } from 'node:path';
import { withClaim } from '../cache/claims.ts';
import { parseDigest, prefixed, type SetEntry, setDigest } from '../cache/digest.ts';
import { cacheOf, readSetIndex } from '../cache/layout.ts';
import { readRecord } from '../placer/records/files.ts';
import { ensureSet, type FromOptions, type Obtain, obtainPins, shareLacks, shareOf } from '../resolver/fetch/set.ts';
import { type Base, type BaseOptions, readBaseProject } from '../resolver/project/base.ts';
import { FOLDERS, type Pin } from '../resolver/project/project.ts';
import { readProjectFile } from '../resolver/project/read.ts';
import { locationOf, openWorktree, type ProjectLocation } from '../resolver/repository.ts';
import { type Context, type Options, withContext } from '../support/context.ts';
import { SkillmountError } from '../support/error.ts';
import { realPath } from '../support/files.ts';

export interface FetchOptions extends Options, BaseOptions, FromOptions {
  /** Read this lock file, in place of the base's. It needs no repository, and for https sources no git. */
  lock?: string;
  /** Fetch this set from the share that `from` names. It needs no lock. */
  set?: string;
}

export interface Fetched {
  /** Null when the lock has no skills. */
  set: string | null;
  base: Base | null;
  /** `fetched` is false for a skill that the cache had already. */
  skills: { name: string; digest: string; commit: string | null; fetched: boolean }[];
}

interface Wanted {
  base?: Base;
  entries: (SetEntry & { commit?: string })[];
  obtain: Obtain<SetEntry>;
}

/** Puts a lock's skills, and their set, in the cache. It touches no worktree. */
export function fetch(options: FetchOptions = {}): Promise<Fetched> {
  return withContext(options, (context) => fetchSet(context, options));
}

export async function fetchSet(context: Context, options: FetchOptions): Promise<Fetched> {
  if ([options.lock, options.set, options.base, options.preview].filter(Boolean).length > 1) {
    throw new SkillmountError(
      'usage',
      '--lock, --set, --base and --preview each say what to fetch',
      'pass one of them',
    );
  }
  const {
    base = null,
    entries,
    obtain,
  } = options.set === undefined
    ? await byLock(context, options)
    : await bySet(context, parseDigest(options.set), options);
  if (entries.length === 0) return { set: null, base, skills: [] };
  const set = setDigest(entries);
  const fetched = new Set<string>();
  await withClaim(context, [set, ...entries.map(({ digest }) => digest)], () =>
    ensureSet(context, entries, (missing) => {
      for (const { name } of missing) fetched.add(name);
      return obtain(missing);
    }),
  );
  return {
    set: prefixed(set),
    base,
    skills: entries.map(({ name, digest, commit = null }) => ({
      name,
      digest: prefixed(digest),
      commit,
      fetched: fetched.has(name),
    })),
  };
}

async function byLock(context: Context, options: FetchOptions): Promise<Wanted> {
  const { base, pins, location } =
    options.lock === undefined
      ? await readBase(context, options)
      : await readLockFile(resolve(context.cwd, options.lock));
  const obtain = (missing: SetEntry[]) => {
    const names = new Set(missing.map(({ name }) => name));
    return obtainPins(
      context,
      location,
      pins.filter(({ name }) => names.has(name)),
      pins,
      options,
    );
  };
  return { base, entries: pins, obtain };
}

async function readBase(
  context: Context,
  options: FetchOptions,
): Promise<{ base?: Base; pins: Pin[]; location: ProjectLocation }> {
  const worktree = await openWorktree(context);
  const last = readRecord(context, worktree)?.record;
  const { base, project } = await readBaseProject(
    context,
    worktree,
    { ...options, base: options.base ?? last?.remembered.base },
    last?.base?.ref,
  );
  if (!project)
    throw new SkillmountError(
      'not-found',
      'there is nothing to fetch: the base has no .skillmount.yaml',
      'pin a skill with skillmount add <source> and commit it',
    );
  return { base, pins: project.pins, location: locationOf(worktree, base?.commit) };
}

async function readLockFile(file: string): Promise<{ base?: Base; pins: Pin[]; location: ProjectLocation }> {
  const bytes = readProjectFile(realPath(file));
  if (!bytes) throw new SkillmountError('not-found', `there is no file ${file}`, 'check the path given to --lock');
  const { parseLock } = await import('../resolver/project/parse.ts');
  const folder = dirname(file);
  return {
    pins: parseLock(bytes, file).pins,
    location: { root: FOLDERS.includes(basename(folder)) ? dirname(folder) : folder },
  };
}

async function bySet(context: Context, set: string, options: FetchOptions): Promise<Wanted> {
  const { downloadSetIndex, downloadSkills } = await import('../resolver/fetch/share/download.ts');
  const share = (): string => {
    const from = shareOf(context, options);
    if (from) return from;
    throw new SkillmountError(
      'not-found',
      `the cache lacks the set ${set}, or part of it`,
      'a digest does not say where its skills come from: name a share with --from <url>',
    );
  };
  const entries = readSetIndex(cacheOf(context.home), set) ?? (await downloadSetIndex(context, share(), set));
  const obtain = async (missing: SetEntry[]) => {
    const lacking = await downloadSkills(context, share(), missing, entries);
    if (lacking.length > 0) throw shareLacks(lacking);
  };
  return { entries, obtain };
}
