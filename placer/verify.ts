import { chmodSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { type Audit, auditStore, type Finding } from '../cache/audit.ts';
import { withClaim } from '../cache/claims.ts';
import { prefixed, type SetEntry } from '../cache/digest.ts';
import { inspectSkill } from '../cache/inspect.ts';
import { copiesOf, repairSetFolder, repairSkill, setAside, withRepairMutex } from '../cache/repair.ts';
import { pathOf, storeOf } from '../cache/store.ts';
import { type Origins, readOrigins } from '../resolver/origins.ts';
import { readWorkingProject } from '../resolver/project/edit.ts';
import { type Disagreement, disagreements } from '../resolver/project/project.ts';
import { findWorktree, surroundingsOf } from '../resolver/repository.ts';
import { restorePins } from '../resolver/restore.ts';
import { type Context, type Options, withContext } from '../support/context.ts';
import { SkillmountError, unless } from '../support/error.ts';
import { entriesOf } from './contents.ts';
import { listRecordFiles, parseRecord } from './records.ts';

export interface Verified {
  ok: boolean;
  checked: { skills: number; sets: number };
  damage: (Finding & { repaired: boolean })[];
  /** Skills that could not be fetched again. What was left of them is in the store's `set-aside` folder. */
  lost: string[];
  /** Between the manifest and the lock of the working copy, in a project. */
  disagreements: Disagreement[];
}

/** Re-hashes the cache, and in a project checks that manifest and lock agree. */
export function verify(options: Options & { repair?: boolean } = {}): Promise<Verified> {
  return withContext(options, (context) =>
    withClaim(context, 'all', async () => {
      const here = await readProject(context);
      const placed = placedSets(context);
      const audit = await auditStore(storeOf(context.home), placed, context.signal);
      const repairing = options.repair && audit.findings.length > 0;
      const lost = repairing
        ? await repair(context, audit, placed, [...(here ? [here.origins] : []), ...readOrigins(context)])
        : [];
      const left = repairing
        ? (await auditStore(storeOf(context.home), placed, context.signal)).findings
        : audit.findings;
      const isMended = ({ path }: Finding) =>
        !left.some((other) => `${path}/`.startsWith(`${other.path}/`)) && !lost.some((digest) => path.includes(digest));
      const found = here?.disagreements ?? [];
      return {
        ok: left.length + lost.length + found.length === 0,
        checked: audit.checked,
        damage: audit.findings.map((finding) => ({ ...finding, repaired: Boolean(repairing) && isMended(finding) })),
        lost: lost.map(prefixed),
        disagreements: found,
      };
    }),
  );
}

async function readProject(context: Context): Promise<{ origins: Origins; disagreements: Disagreement[] } | undefined> {
  const worktree = await findWorktree(context);
  if (!worktree) return undefined;
  const project = await readWorkingProject(context, worktree);
  return { origins: { around: surroundingsOf(worktree), pins: project.pins }, disagreements: disagreements(project) };
}

function placedSets(context: Context): Map<string, SetEntry[]> {
  const records = listRecordFiles(context).flatMap((file) => unless(['invalid-file'], () => parseRecord(file)) ?? []);
  return new Map(records.flatMap(({ set, skills }) => (set ? [[set, entriesOf(skills)]] : [])));
}

/** Gives the skills that it had to give up. */
async function repair(
  context: Context,
  audit: Audit,
  placed: ReadonlyMap<string, unknown>,
  origins: Origins[],
): Promise<string[]> {
  const store = storeOf(context.home);
  const moveOut = (paths: string[]) => withRepairMutex(context, () => paths.map((path) => setAside(context, path)));
  for (const { path, kind } of audit.findings) {
    if (kind === 'mode' && path.startsWith('index/')) chmodSync(join(store.root, path), 0o444);
    if (kind === 'extra' && path.split('/').length === 2) await moveOut([join(store.root, path)]);
  }
  for (const [set, entries] of audit.sets) {
    if (entries) await repairSetFolder(context, entries);
    else await moveOut([pathOf(store, 'sets', set), pathOf(store, 'index', set)]);
  }

  const lost = await refetch(context, [...audit.skills], origins);
  for (const digest of lost) {
    // A set that a worktree links to keeps its other skills. Any other goes whole.
    const hurt = copiesOf(store, digest).filter((copy) => inspectSkill(store, digest, copy).length > 0);
    const isUnused = (copy: string) =>
      dirname(dirname(copy)) === join(store.root, 'sets') && !placed.has(basename(dirname(copy)));
    await moveOut(hurt.map((copy) => (isUnused(copy) ? dirname(copy) : copy)));
  }
  return lost;
}

/** Mends each skill from its other copies, else from a source that has given it before. Gives those still damaged. */
async function refetch(context: Context, digests: string[], origins: Origins[]): Promise<string[]> {
  const left = new Set(digests);
  const mend = async (some: string[]) => {
    for (const digest of some) if (await repairSkill(context, digest)) left.delete(digest);
  };
  await mend(digests);
  for (const { around, pins } of origins) {
    const wanted = pins.filter(({ digest }) => left.has(digest));
    await restorePins(context, around, wanted).catch((error) => {
      if (!(error instanceof SkillmountError)) throw error;
      context.warn(error.message);
    });
    await mend(wanted.map(({ digest }) => digest));
  }
  return [...left];
}
