// Which placements still count, for `gc` and `verify`.

import type { Context } from '../../support/context.ts';
import { SkillmountError } from '../../support/error.ts';
import { lstatIfExists } from '../../support/files.ts';
import { isAnchored, isLive, listRecordFiles, MOVED, whereNow } from './files.ts';
import { type PlacementRecord, parseRecord } from './format.ts';

export interface Roots {
  live: PlacementRecord[];
  /** Records of worktrees that are gone, by file. */
  gone: Map<string, PlacementRecord>;
}

/** A record that cannot be read throws, unless `onUnreadable` takes it. */
export function readRoots(context: Context, onUnreadable?: (error: SkillmountError) => void): Roots {
  const roots: Roots = { live: [], gone: new Map() };
  // In this order, since a record is kept as moved before it is overwritten.
  for (const suffix of ['.json', MOVED]) {
    for (const file of listRecordFiles(context, suffix)) {
      let record: PlacementRecord | undefined;
      try {
        record = parseRecord(file);
      } catch (error) {
        if (!onUnreadable || !(error instanceof SkillmountError)) throw error;
        onUnreadable(error);
      }
      if (!record) continue;
      const current = { ...record, worktree: whereNow(record.worktree) };
      if (isAnchored(file) || (suffix !== MOVED && isLive(current))) roots.live.push(current);
      // If the git folder is there, a new worktree has taken the name, and may be writing this record now.
      else if (suffix === MOVED || !lstatIfExists(record.worktree.gitDir)) roots.gone.set(file, record);
    }
  }
  return roots;
}
