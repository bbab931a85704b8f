import { existsSync } from 'node:fs';
import { collectorMutex, readClaims } from '../cache/claims.ts';
import { findGarbage, measure, removeGarbage } from '../cache/collect.ts';
import { type PrefixedDigest, prefixed } from '../cache/digest.ts';
import { cacheOf, has, initCache } from '../cache/layout.ts';
import { cutoffForSize } from '../cache/trim.ts';
import { dropLeases, leasedSets } from '../machine/mount/leases.ts';
import { pruneExcludes } from '../placer/hiding/exclude.ts';
import { EXCLUDE } from '../placer/hiding/rules.ts';
import { upgradeRepository } from '../placer/hiding/upgrade.ts';
import { deleteRecord } from '../placer/records/files.ts';
import type { PlacementRecord } from '../placer/records/format.ts';
import { readRoots } from '../placer/records/roots.ts';
import { entriesOf } from '../placer/wanted.ts';
import { collectCopies } from '../placer/writable/collect.ts';
import { readOrigins } from '../resolver/fetch/origins.ts';
import type { Context, Options } from '../support/context.ts';
import { parseDuration } from '../support/duration.ts';
import { SkillmountError } from '../support/error.ts';
import { lstatIfExists, unlinkIfExists } from '../support/files.ts';
import { clearMemos } from '../support/memo.ts';
import { withMutex } from '../support/mutex.ts';
import { inHome } from '../support/paths.ts';
import { mapInSteps, paced } from '../support/pause.ts';
import { formatBytes, groupBy } from '../support/text.ts';

export interface GcOptions extends Options {
  dryRun?: boolean;
  /** Keep what was placed, fetched or served within this long, such as `12h`. Default without `maxSize`: `30d`. */
  olderThan?: string;
  /** Remove the least recently used until the rest fits in this size, such as `5G`. */
  maxSize?: string;
}

export interface Collected {
  dryRun: boolean;
  sets: PrefixedDigest[];
  skills: PrefixedDigest[];
  /** Removed worktrees that were forgotten. */
  worktrees: string[];
  /** The writable copies of removed worktrees that went. A copy with changes stays, and is named in a warning. */
  copies: string[];
  /** Of the cache. */
  bytes: number;
}

interface Bounds {
  /** In milliseconds. */
  age: number;
  bytes?: number;
}

export async function gc(context: Context, { olderThan, maxSize, dryRun = false }: GcOptions): Promise<Collected> {
  const bytes = maxSize === undefined ? undefined : parseSize(maxSize);
  const age = bytes === undefined || olderThan !== undefined ? parseDuration(olderThan ?? '30d') : Infinity;
  const cache = cacheOf(context.home);
  initCache(cache);
  return withMutex(context, collectorMutex(cache), () => collect(context, { age, bytes }, dryRun));
}

async function collect(context: Context, bounds: Bounds, dryRun: boolean): Promise<Collected> {
  const cache = cacheOf(context.home);
  // Claims are read before records, because a placement drops its claim only after it has written its record.
  const claimed = readClaims(cache);
  const { live, gone } = readRoots(context);
  const placed = live.flatMap(digestsOf);
  if (!dryRun) dropLeases(context, [...claimed, ...placed]);
  const roots = new Set([...claimed, ...placed, ...leasedSets(context)]);
  const busy = claimed.has('all');
  if (busy)
    context.warn(
      'skipped',
      'an add, update, import, verify or doctor is running, so every skill and set stays; run gc again after it',
    );
  const cutoff = busy ? -Infinity : await cutoffFor(context, roots, bounds);
  const garbage = await paced(findGarbage(cache, roots, cutoff), context.signal);
  const bytes = await paced(measure(garbage.paths), context.signal);
  if (!dryRun) {
    // The cache is trimmed first, because the later steps rewrite files, which fails on a full disk.
    await removeGarbage(context, garbage);
    clearMemos(context.home);
    await forgetWorktrees(context, gone);
    // A process that holds a claim may have noted the origin of a skill that it has not yet published.
    if (claimed.size === 0) await forgetOrigins(context);
  }
  const copies = await collectCopies(context, { live, gone }, { dryRun, isPlacing: claimed.size > 0 });
  return {
    dryRun,
    sets: garbage.sets.map(prefixed),
    skills: garbage.skills.map(prefixed),
    worktrees: Array.from(gone.values(), ({ worktree }) => worktree.root),
    copies,
    bytes,
  };
}

/** What was last used at or before this time goes, unless it is among the roots. */
async function cutoffFor(context: Context, roots: ReadonlySet<string>, { age, bytes }: Bounds): Promise<number> {
  // A file's time can be a moment ahead of the clock, so an age of 0 ignores times altogether.
  const byAge = age === 0 ? Infinity : Date.now() - age;
  if (bytes === undefined) return byAge;
  const { cutoff, needed } = await paced(cutoffForSize(cacheOf(context.home), roots, bytes), context.signal);
  if (needed > bytes) {
    context.warn('skipped', `the cache stays above ${formatBytes(bytes)}: ${formatBytes(needed)} is placed or in use`);
  }
  return Math.max(byAge, cutoff);
}

function digestsOf({ owned, skills }: PlacementRecord): string[] {
  return [...owned.sets, ...entriesOf(skills).map(({ digest }) => digest)];
}

/** Deletes the records of removed worktrees, and the ignore rules that they left in their repositories. */
async function forgetWorktrees(context: Context, gone: Map<string, PlacementRecord>): Promise<void> {
  for (const [commonDir, records] of groupBy(gone.values(), ({ worktree }) => worktree.commonDir)) {
    const [{ worktree }] = records;
    if (!existsSync(commonDir) || existsSync(worktree.gitDir)) continue;
    await upgradeRepository(context, worktree);
    if (records.some(({ owned }) => owned.ignores?.[EXCLUDE])) await pruneExcludes(context, worktree);
  }
  for (const file of gone.keys()) deleteRecord(file);
}

async function forgetOrigins(context: Context): Promise<void> {
  const cache = cacheOf(context.home);
  if (lstatIfExists(inHome(context.home, 'origins'))?.isSymbolicLink()) return;
  for (const { file, pins } of readOrigins(context)) {
    const cached = await paced(mapInSteps(pins, ({ digest }) => has(cache, 'index', digest)));
    if (!cached.includes(true)) unlinkIfExists(file);
  }
}

/** Reads `500M`, `5GB` or `1.5GiB`. Every unit is a power of 1024. */
export function parseSize(text: string): number {
  const [, amount, unit = ''] = /^(\d+(?:\.\d+)?) ?(?:([KMGT])i?B?|B)$/i.exec(text === '0' ? '0B' : text) ?? [];
  if (amount) return Number(amount) * 1024 ** ['', 'K', 'M', 'G', 'T'].indexOf(unit.toUpperCase());
  throw new SkillmountError('usage', `"${text}" is not a size`, 'write a number with B, K, M, G or T, such as 5G');
}
