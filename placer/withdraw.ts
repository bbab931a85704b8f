// A lock that pins a blocked skill cannot be placed, and a failed placement leaves the last one standing. The agent would
// then go on reading the very skill that was blocked, so that skill is taken out of the last placement.

import { parseDigest, setDigest } from '../cache/digest.ts';
import { blockedAmong } from '../resolver/fetch/blocks.ts';
import type { Worktree } from '../resolver/repository.ts';
import type { Context } from '../support/context.ts';
import { recoverable } from '../support/error.ts';
import type { CommandOptions } from '../support/programs.ts';
import { carryOut } from './carry-out.ts';
import { planPaths } from './paths.ts';
import { agentsOf } from './pins.ts';
import { readOwnRecord, readRecord } from './records/files.ts';
import type { PlacedSkill, PlacementRecord } from './records/format.ts';
import { entriesOf } from './wanted.ts';

/** The caller holds the worktree's mutex. A failure is a warning, so that it hides no error of the placement. */
export async function withdrawBlocked(context: Context, worktree: Worktree, options: CommandOptions): Promise<void> {
  let names = '';
  try {
    const previous = readRecord(context, worktree);
    // A container's links are its host's to change.
    if (!previous || previous.guest || context.signal?.aborted) return;
    const record = { ...(readOwnRecord(context, worktree) ?? previous.record), worktree };
    const blocked = blockedIn(context, record);
    if (blocked.length === 0) return;
    names = blocked.map(({ name }) => name).join(', ');
    const others = record.skills.filter((skill) => !blocked.includes(skill));
    await placeOnly(context, record, others, options).catch((cause) => {
      // Another's cache may lack the smaller set. No skills at all are then better than a blocked one.
      names = `every skill (${recoverable(cause).message})`;
      return placeOnly(context, record, [], options);
    });
    context.warn('skipped', `because of a block, this worktree no longer has ${names}`);
  } catch (cause) {
    const { message } = recoverable(cause);
    if (names) context.warn('skipped', `a blocked skill is still in this worktree: ${message}; run skillmount unplace`);
  }
}

/** A blocked set is the set of a lock, so the pins are also checked without the skills of layers. */
function blockedIn(context: Context, { skills, withdrawn = [] }: PlacementRecord): PlacedSkill[] {
  const all = [...skills, ...withdrawn].map((skill) => ({ ...skill, digest: parseDigest(skill.digest) }));
  const pins = all.filter(({ origin }) => origin === 'lock');
  const names = new Set([all, pins].flatMap((group) => blockedAmong(context, group)).map(({ name }) => name));
  return skills.filter(({ name }) => names.has(name));
}

async function placeOnly(context: Context, record: PlacementRecord, skills: PlacedSkill[], options: CommandOptions) {
  const { worktree, follow = false } = record;
  const entries = entriesOf(skills);
  const set = skills.length > 0 ? setDigest(entries) : null;
  const agents = record.agents ?? agentsOf(context, record.remembered, undefined);
  const writable = record.writable?.filter((name) => skills.some((skill) => skill.name === name));
  const project = { folder: '', entries: [], pins: [], writable };
  const previous = readRecord(context, worktree);
  const request = { worktree, project, previous, agents, skills, set, follow, command: options.command };
  const paths = await planPaths(context, request);
  const withdrawn = [...(record.withdrawn ?? []), ...record.skills.filter((skill) => !skills.includes(skill))];
  const next = { ...record, mountPoint: context.mountPoint, set, skills, withdrawn, links: paths.links };
  const wanted = { skills, entries, suppliers: [], problems: [] };
  await carryOut(context, { worktree, guest: false, wanted, previous: previous?.record, paths, next });
}
