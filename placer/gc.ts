import { existsSync } from 'node:fs';
import { collectorMutex, readClaims } from '../cache/claims.ts';
import { findGarbage, measure, removeGarbage } from '../cache/collect.ts';
import { prefixed } from '../cache/digest.ts';
import { has, initStore, storeOf } from '../cache/store.ts';
import { readOrigins } from '../resolver/origins.ts';
import { type Context, type Options, withContext } from '../support/context.ts';
import { SkillmountError } from '../support/error.ts';
import { unlinkIfExists } from '../support/files.ts';
import { withMutex } from '../support/mutex.ts';
import { entriesOf } from './contents.ts';
import { removeInclude } from './git-config.ts';
import {
  deleteRecord,
  isAnchored,
  isLive,
  listRecordFiles,
  type PlacementRecord,
  parseRecord,
  whereNow,
} from './records.ts';

export interface GcOptions extends Options {
  dryRun?: boolean;
  /** Keep what was placed, fetched or served within this long, such as `12h`. Default: `30d`. */
  olderThan?: string;
}

export interface Collected {
  dryRun: boolean;
  sets: string[];
  skills: string[];
  /** Removed worktrees that were forgotten. */
  worktrees: string[];
  bytes: number;
}

/** Removes from the cache what no worktree links to, nothing has claimed, and nobody has used lately. */
export function gc(options: GcOptions = {}): Promise<Collected> {
  return withContext(options, (context) => {
    const age = parseDuration(options.olderThan ?? '30d');
    const store = storeOf(context.home);
    initStore(store);
    return withMutex(collectorMutex(store), context.signal, async () => {
      // Claims first: a placement drops its claim only after it has written its record.
      const roots = readClaims(store);
      const removed = new Map<string, PlacementRecord>();
      for (const file of listRecordFiles(context)) {
        const record = parseRecord(file);
        if (!record) continue;
        if (isLive({ ...record, worktree: whereNow(record.worktree) }) || isAnchored(file)) {
          for (const digest of [...record.owned.sets, ...entriesOf(record.skills).map((skill) => skill.digest)])
            roots.add(digest);
        } else if (!existsSync(record.worktree.gitDir)) {
          // If the git folder is there, a new worktree has taken the name, and may be writing this record now.
          removed.set(file, record);
        }
      }

      const garbage = findGarbage(store, roots, age === 0 ? Number.POSITIVE_INFINITY : Date.now() - age);
      const bytes = measure(garbage.paths);
      if (!options.dryRun) {
        removeGarbage(store, garbage);
        await forget(context, removed);
      }
      const worktrees = [...removed.values()].map(({ worktree }) => worktree.root);
      return {
        dryRun: options.dryRun ?? false,
        sets: garbage.sets.map(prefixed),
        skills: garbage.skills.map(prefixed),
        worktrees,
        bytes,
      };
    });
  });
}

async function forget(context: Context, removed: ReadonlyMap<string, PlacementRecord>): Promise<void> {
  for (const [file, { worktree }] of removed) {
    if (existsSync(worktree.commonDir)) await removeInclude(context, worktree);
    deleteRecord(file);
  }
  const store = storeOf(context.home);
  for (const { file, pins } of readOrigins(context)) {
    if (!pins.some(({ digest }) => has(store, 'index', digest))) unlinkIfExists(file);
  }
}

function parseDuration(text: string): number {
  const [, amount, unit = 's'] = /^(\d+(?:\.\d+)?)([smhdw])$/.exec(text === '0' ? '0s' : text) ?? [];
  const seconds = { s: 1, m: 60, h: 3600, d: 86_400, w: 604_800 }[unit];
  if (amount && seconds) return Number(amount) * seconds * 1000;
  throw new SkillmountError('usage', `"${text}" is not a duration`, 'write a number with s, m, h, d or w, such as 30d');
}
