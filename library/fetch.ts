import { basename, dirname, resolve } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { withClaim } from '../cache/claims.ts';
import { type Digest, type PrefixedDigest, parseDigest, prefixed, type SetEntry, setDigest } from '../cache/digest.ts';
import type { Content } from '../cache/draft.ts';
import { cacheOf, readSetIndex } from '../cache/layout.ts';
import { readRecord } from '../placer/records/files.ts';
import { fetchSet, type WantedSet } from '../resolver/fetch/set.ts';
import { type FromOptions, shareOf, suppliersOf } from '../resolver/fetch/suppliers.ts';
import { type Base, type BaseOptions, checkLockIsOnBase, findBase, loadChecked } from '../resolver/project/base.ts';
import { FOLDERS, type Pin } from '../resolver/project/project.ts';
import { readProjectFile, readWorkingFiles } from '../resolver/project/read.ts';
import { locationOf, openRepository, type ProjectLocation, type Worktree } from '../resolver/repository.ts';
import type { Context, Options } from '../support/context.ts';
import { SkillmountError } from '../support/error.ts';
import { realPath } from '../support/files.ts';
import { git } from '../support/git.ts';
import { checkLimit, measured } from '../support/limits.ts';

export interface FetchOptions extends Options, BaseOptions, FromOptions {
  /**
   * Read this lock file, in place of the base's. It needs no repository, and for https sources no git.
   * A stream stands for a lock in `cwd`.
   */
  lock?: string | Content;
  /** Fetch this set from the share that `from` names. It needs no lock. */
  set?: string;
}

export interface Fetched {
  /** Null when the lock has no skills. */
  set: PrefixedDigest | null;
  base: Base | null;
  /** `fetched` is false for a skill that the cache had already. */
  skills: { name: string; digest: PrefixedDigest; source: string | null; commit: string | null; fetched: boolean }[];
}

interface Wanted extends WantedSet {
  base?: Base;
  entries: readonly (SetEntry & { source?: string; commit?: string })[];
}

type Locked = { base?: Base; pins: Pin[]; location: ProjectLocation };

const PIPED = 'the piped lock';

export async function fetch(context: Context, options: FetchOptions): Promise<Fetched> {
  if ([options.lock, options.set, options.base, options.preview].filter(Boolean).length > 1) {
    throw new SkillmountError(
      'usage',
      '--lock, --set, --base and --preview each say what to fetch',
      'pass one of them',
    );
  }
  const wanted = await (options.set === undefined
    ? byLock(context, options)
    : bySet(context, parseDigest(options.set), options));
  const { base = null, entries } = wanted;
  if (entries.length === 0) return { set: null, base, skills: [] };
  const set = setDigest(entries);
  const missing = await withClaim(context, [set, ...entries.map(({ digest }) => digest)], () =>
    fetchSet(context, wanted),
  );
  const fetched = new Set(missing.map(({ name }) => name));
  return {
    set: prefixed(set),
    base,
    skills: entries.map(({ name, digest, source = null, commit = null }) => ({
      name,
      digest: prefixed(digest),
      source,
      commit,
      fetched: fetched.has(name),
    })),
  };
}

async function byLock(context: Context, options: FetchOptions): Promise<Wanted> {
  const { base, pins, location } =
    options.lock === undefined ? await readBase(context, options) : await readLock(context, options.lock);
  return { base, entries: pins, suppliers: suppliersOf(context, pins, location, options) };
}

async function readBase(context: Context, options: FetchOptions): Promise<Locked> {
  const worktree = await openRepository(context);
  const found = options.preview ? { files: readWorkingFiles(worktree) } : await baseOf(context, worktree, options);
  const { base, project } = await loadChecked(context, found);
  if (!project)
    throw new SkillmountError(
      'not-found',
      'there is nothing to fetch: the base has no .skillmount.yaml',
      'pin a skill with skillmount add <source> and commit it',
    );
  return { base, pins: project.pins, location: locationOf(worktree, base?.commit) };
}

async function baseOf(context: Context, worktree: Worktree, { base }: FetchOptions) {
  const last = readRecord(context, worktree)?.record;
  const defaultBranch = last?.base?.ref ?? (await branchOfBare(context, worktree));
  const found = await findBase(context, worktree, { given: base ?? last?.remembered.base, defaultBranch });
  checkLockIsOnBase(worktree, found);
  return found;
}

/** A bare repository has no `origin/HEAD`. Its own HEAD names the default branch. */
async function branchOfBare(context: Context, { root, commonDir }: Worktree): Promise<string | undefined> {
  if (root !== commonDir) return undefined;
  const { stdout } = await git(context, ['symbolic-ref', '--quiet', 'HEAD'], { accept: [1] });
  return /^refs\/heads\/(.+)/.exec(stdout.toString())?.[1];
}

async function readLock(context: Context, lock: string | Content): Promise<Locked> {
  const { cwd } = context;
  const { parsePins } = await import('../resolver/project/yaml-thread.ts');
  if (typeof lock !== 'string')
    return { pins: await parsePins(context, await readPipedLock(lock), PIPED), location: { root: cwd } };
  const file = resolve(cwd, lock);
  const bytes = readProjectFile(realPath(file));
  if (!bytes) throw new SkillmountError('not-found', `there is no file ${file}`, 'check the path given to --lock');
  const folder = dirname(file);
  return {
    pins: await parsePins(context, bytes, file),
    location: { root: FOLDERS.includes(basename(folder)) ? dirname(folder) : folder },
  };
}

export async function readPipedLock(lock: Content): Promise<Buffer> {
  const bytes = await buffer(measured(lock, (size) => checkLimit('projectFileBytes', size, PIPED)));
  if (bytes.length > 0) return bytes;
  throw new SkillmountError('invalid-file', `${PIPED} is empty`, 'check the command that writes it');
}

async function bySet(context: Context, set: Digest, options: FetchOptions): Promise<Wanted> {
  const url = shareOf(context, options);
  const download = async (from: string) =>
    (await import('../resolver/fetch/share/download.ts')).downloadSetIndex(context, from, set);
  const entries = readSetIndex(cacheOf(context.home), set) ?? (url && (await download(url)));
  if (entries) return { entries, suppliers: url ? [{ kind: 'share', skills: entries, url }] : [] };
  throw new SkillmountError(
    'not-found',
    `the cache lacks the set ${set}`,
    'a digest does not say where its skills come from: name a share with --from <url>',
  );
}
