import { parseDigest } from '../cache/digest.ts';
import { describeDamage } from '../cache/verify.ts';
import { type MountState, readMountState } from '../machine/mount/state.ts';
import { blockedAmong } from '../resolver/fetch/blocks.ts';
import type { Base } from '../resolver/project/base.ts';
import { manifestsAbove } from '../resolver/project/read.ts';
import { openRepository, openWorktree, type Worktree } from '../resolver/repository.ts';
import type { Context } from '../support/context.ts';
import { realPath } from '../support/files.ts';
import { mapParallel } from '../support/parallel.ts';
import { pause } from '../support/pause.ts';
import { checkPaths, PLACE, type Problem } from './checks.ts';
import { compareLayers, compareWithBase } from './drift.ts';
import { needsUpgrade } from './hiding/upgrade.ts';
import { differsFromWorkingCopy, type Placement, showPlacement } from './place.ts';
import { isUnplaced, openWorktreesOf, type Previous, readRecord } from './records/files.ts';
import type { PlacementRecord, Remembered } from './records/format.ts';
import { checkShadows } from './shadows.ts';
import { verifyShown } from './show.ts';
import { entriesOf } from './wanted.ts';

export interface Status extends Placement {
  /** Whether the worktree is placed and has no problem. */
  ok: boolean;
  placed: boolean;
  remembered: Remembered;
  attachment: MountState;
  /** The settings file that holds the grant for Claude Code, if one does. */
  grant: string | null;
  /** Where the base is now, if it has moved on, and whether the lock there is another. */
  baseMoved: (Base & { lockChanged: boolean }) | null;
  /** Whether the working copy's lock is not the one that was placed. */
  lockDiffers: boolean;
  /** Whether the layers no longer hold just the skills that were placed from them. */
  layersChanged: boolean;
  /** Whether an agent's start places this worktree again. */
  follow: boolean;
  /** A base that is named but does not exist, so that the next in order counts. */
  lostBase: string | null;
}

export interface Statuses {
  ok: boolean;
  /** Every worktree of the repository, but for those that `unplace` has emptied. */
  worktrees: Status[];
}

export const OLD_HIDING =
  'skillmount 0.1.0 has left includes in the git config, with a stale copy of your ignore rules';

export async function status(context: Context): Promise<Status> {
  const worktree = await openWorktree(context);
  if (needsUpgrade(worktree)) context.warn('migrated', `${OLD_HIDING}; ${PLACE}`);
  for (const message of manifestsAbove(context, worktree)) context.warn('skipped', message);
  return inspectWorktree(context, worktree);
}

export async function statusAll(context: Context): Promise<Statuses> {
  const all = await openWorktreesOf(context, await openRepository(context));
  const worktrees = await mapParallel(
    all.filter((each) => !isUnplaced(each)),
    (each) => inspectWorktree(context, each),
  );
  return { ok: worktrees.every(({ ok }) => ok), worktrees };
}

/** It takes no mutex, so a placement that is slow or suspended never holds it up. */
export async function inspectWorktree(context: Context, worktree: Worktree): Promise<Status> {
  const attachment = await readMountState(context);
  const problems: Problem[] = attachment.problem ? [{ check: 'mount', ...attachment.problem }] : [];
  await pause();
  const previous = readRecord(context, worktree);
  if (!previous) {
    problems.push({ check: 'placement', message: 'nothing is placed in this worktree', hint: PLACE });
    const placement = { worktree: worktree.root, set: null, base: null, preview: false, links: [], skills: [] };
    return {
      ok: false,
      placed: false,
      ...placement,
      remembered: {},
      attachment,
      grant: null,
      baseMoved: null,
      lockDiffers: false,
      layersChanged: false,
      follow: false,
      lostBase: null,
      problems,
    };
  }

  const { record } = previous;
  await pause();
  // git is started first, so that it runs while the files are checked.
  const [base, layers, content] = await Promise.all([
    compareWithBase(context, previous),
    compareLayers(context, previous),
    attachment.problem ? [] : checkContent(context, record, attachment),
  ]);
  const isSetSound = !attachment.problem && content.length === 0;
  const paths = await checkPaths(context, record, isSetSound);
  const shadows = isSetSound ? checkShadows(context, { ...record, agents: base.agents }) : [];
  problems.push(
    ...checkRecord(context, previous),
    ...content,
    ...checkBlocks(context, record),
    ...paths,
    ...base.problems,
    ...layers.problems,
    ...shadows,
  );
  return {
    ok: problems.length === 0,
    placed: true,
    ...showPlacement({ ...record, problems }),
    remembered: record.remembered,
    attachment,
    grant: record.owned.grants[0]?.file ?? null,
    baseMoved: base.moved,
    lockDiffers: differsFromWorkingCopy(record),
    layersChanged: layers.changed,
    follow: record.follow ?? false,
    lostBase: base.lost ?? null,
  };
}

function checkRecord({ mountPoint }: Context, { record, unrecorded }: Previous): Problem[] {
  if (record.links.length > 0 && realPath(record.mountPoint) !== realPath(mountPoint)) {
    const message = `the links go through ${record.mountPoint}, which is no longer the mount point`;
    return [{ check: 'link', message, hint: PLACE }];
  }
  const message = 'the home has no record of this worktree at this path, so gc may not keep its skills';
  return unrecorded ? [{ check: 'placement', message, hint: PLACE }] : [];
}

function checkBlocks(context: Context, { skills, withdrawn = [] }: PlacementRecord): Problem[] {
  // Each skill keeps its `patch`, since the skill under it may be the one that is blocked.
  const placed = [...skills, ...withdrawn].map((skill) => ({ ...skill, digest: parseDigest(skill.digest) }));
  return blockedAmong(context, placed).map(({ name }) => ({
    check: 'content',
    message: `${name} is blocked`,
    hint: `pin another version with skillmount update ${name}, or remove it`,
  }));
}

async function checkContent(
  context: Context,
  { set, skills }: PlacementRecord,
  attachment: MountState,
): Promise<Problem[]> {
  const damage = set ? await verifyShown({ ...context, trustsStamps: true }, attachment, entriesOf(skills)) : [];
  return damage.length > 0
    ? [{ check: 'content', message: `the set is damaged: ${describeDamage(damage)}`, hint: PLACE }]
    : [];
}
