import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { withClaim } from '../cache/claims.ts';
import { type Digest, type PrefixedDigest, prefixed } from '../cache/digest.ts';
import { cacheOf, has } from '../cache/layout.ts';
import { withRepairMutex } from '../cache/repair.ts';
import { finishRepair, repairCache } from '../cache/repair-all.ts';
import { clearBytecode } from '../cache/set-aside.ts';
import { type CacheReport, type Finding, type PlacedSets, verifyCache } from '../cache/verify-all.ts';
import type { PlacementRecord } from '../placer/records/format.ts';
import { readRoots } from '../placer/records/roots.ts';
import { entriesOf } from '../placer/wanted.ts';
import { findEditedPins } from '../resolver/fetch/sources.ts';
import { checkPatches } from '../resolver/patch/check.ts';
import { readWorkingProject } from '../resolver/project/edit.ts';
import { type Disagreement, disagreements, type Project, upstreamOf } from '../resolver/project/project.ts';
import { findWorktree, locationOf, type Worktree } from '../resolver/repository.ts';
import type { Context, Options } from '../support/context.ts';
import { ignore, recoverable, UNWRITABLE } from '../support/error.ts';
import { refuseHidden } from '../support/hidden.ts';
import { paced, pause } from '../support/pause.ts';
import { fetchAgain } from './repair.ts';

export interface VerifyOptions extends Options {
  /** Repair what is damaged, fetching it again if need be. */
  repair?: boolean;
}

export interface Verified {
  /** Nothing is left wrong. */
  ok: boolean;
  checked: { skills: number; sets: number };
  damage: (Pick<Finding, 'path' | 'kind'> & { repaired: boolean })[];
  /** Skills that could not be fetched again. What was left of them is in the cache's `set-aside` folder. */
  lost: PrefixedDigest[];
  /** Between the working copy's lock, and its manifest or the skills in its own folders. */
  disagreements: Disagreement[];
}

export async function verify(context: Context, options: VerifyOptions): Promise<Verified> {
  refuseHidden(context.home);
  const worktree = await findWorktree(context);
  const project = worktree && (await readWorkingProject(context, worktree));
  const differences = project ? await checkProject(context, worktree, project) : [];
  const here = project ? [{ location: locationOf(worktree), pins: project.pins }] : [];

  return withClaim(context, 'all', async () => {
    await pause();
    const { live } = readRoots(context, ({ message }) => context.warn('damaged', message));
    await pause();
    const placed = placedSets(context, live);
    const report = () => verifyCache(cacheOf(context.home), placed, { signal: context.signal });
    let before = await report();
    // Bytecode is cleared even without `repair`: it is no cause for alarm, but a cache that holds it is not verified.
    if (before.findings.some(({ bytecode }) => bytecode)) {
      const extra = before.findings.filter(({ kind }) => kind === 'extra');
      const clear = () => paced(clearBytecode(cacheOf(context.home).root, extra));
      await withRepairMutex(context, clear).catch(ignore(UNWRITABLE));
      before = await report();
    }
    if (!options.repair || before.findings.length === 0) return summarize(before, before, [], differences);
    const lacking = await repairCache(context, before);
    await fetchAgain(context, lacking, here, live);
    const lost = await finishRepair(context, lacking, placed);
    return summarize(before, await report(), lost, differences);
  });
}

async function checkProject(context: Context, worktree: Worktree, project: Project): Promise<Disagreement[]> {
  const edited = await findEditedPins(context, locationOf(worktree), project.pins.map(upstreamOf)).catch((cause) => {
    context.warn('source', `cannot check the skills of this repository's own folders: ${recoverable(cause).message}`);
    return [];
  });
  return [
    ...disagreements(project),
    ...(await checkPatches(context, locationOf(worktree), project)),
    ...edited.map(({ name, source }) => ({ name, message: `${name} has changed in ${source} since it was pinned` })),
  ];
}

/** The sets that worktrees link to, except those that come from a mount of another cache. */
function placedSets(context: Context, records: readonly PlacementRecord[]): PlacedSets {
  const isOurs = (set: Digest, mountPoint: string) =>
    has(cacheOf(context.home), 'sets', set) || !existsSync(join(mountPoint, 'sets', set));
  return new Map(
    records.flatMap(({ set, skills, mountPoint }) =>
      set && isOurs(set, mountPoint) ? [[set, entriesOf(skills)]] : [],
    ),
  );
}

function summarize(before: CacheReport, after: CacheReport, lost: Digest[], differences: Disagreement[]): Verified {
  const left = new Set([...after.findings.map(({ path }) => path), ...lost]);
  return {
    ok: left.size + differences.length === 0,
    checked: before.checked,
    damage: before.findings.map(({ path, kind, skill = '' }) => ({
      path,
      kind,
      repaired: !left.has(path) && !left.has(skill),
    })),
    lost: lost.map(prefixed),
    disagreements: differences,
  };
}
