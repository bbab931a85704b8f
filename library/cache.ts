// The operations on the cache.
import { operation } from './operation.ts';

export type { Exported, ExportOptions } from './export.ts';
export type { Fetched, FetchOptions } from './fetch.ts';
export type { Collected, GcOptions } from './gc.ts';
export type { Verified, VerifyOptions } from './verify.ts';

/** Puts a lock's skills, and their set, in the cache. It touches no worktree. */
export const fetch = operation(async () => (await import('./fetch.ts')).fetch);

/** Writes out the set that the options name, else the pins placed in this worktree, else the base's. */
export const exportSet = operation(async () => (await import('./export.ts')).exportSet);

/** Re-hashes the cache, and in a project checks that manifest and lock agree. */
export const verify = operation(async () => (await import('./verify.ts')).verify);

/** Removes from the cache what no worktree links to, nothing has claimed, and nobody has used lately. */
export const gc = operation(async () => (await import('./gc.ts')).gc);
