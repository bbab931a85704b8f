import type { SetEntry } from '../cache/digest.ts';
import type { Worktree } from '../resolver/repository.ts';
import type { Context } from '../support/context.ts';
import { SkillmountError } from '../support/error.ts';
import { entriesOf } from './contents.ts';
import { provideSet } from './provide.ts';
import { type PlacementRecord, parseRecord, readRecord, recordFile } from './records.ts';

/** The record in the home. A sandbox or container can edit the worktree's copy, but not this. */
export function readOwnRecord(context: Context, worktree: Worktree): PlacementRecord | undefined {
  return parseRecord(recordFile(context, worktree));
}

/** The skills that were last placed here, checked to be intact at the mount point. Nothing if it is not placed. */
export async function openPlacedSet(context: Context, worktree: Worktree): Promise<SetEntry[] | undefined> {
  const previous = readRecord(context, worktree);
  if (!previous) return undefined;
  const { skills } = (!previous.guest && readOwnRecord(context, worktree)) || previous.record;
  const entries = entriesOf(skills);
  const obtain = async (missing: SetEntry[]) => {
    const message = `the placed skill ${missing[0]?.name} is damaged, or no longer in the cache`;
    throw new SkillmountError('integrity', message, 'run: skillmount place');
  };
  if (entries.length > 0) await provideSet(context, { skills, entries, obtain });
  return entries;
}
