// Tells an edit from an upstream that has moved, by finding the version that the other tool installed.
import { formatPatch } from '../patch/format.ts';
import { type Content, editOf, hasHash } from './content.ts';
import type { Copy } from './copies.ts';
import type { Entry } from './formats/lock.ts';
import type { SkillVersion } from './history.ts';

export interface Installed {
  /** Absent if the source no longer has it. */
  version?: SkillVersion;
  /** Uncommitted copies of some other version of the source: the lock has moved on since they were installed. */
  stale: Copy[];
}

/** `current` is what the lock's commit has, or else the ref's tip. `earlier` is read only as far as is needed. */
export async function findInstalled(
  entry: Entry,
  copies: readonly Copy[],
  current: SkillVersion | undefined,
  earlier: AsyncIterable<SkillVersion> | undefined,
): Promise<Installed> {
  const { hash } = entry;
  const isExact = Boolean(entry.commit ?? entry.integrity);
  const filled = copies.filter((copy): copy is Copy & { content: Content } => copy.content !== undefined);
  const isRecorded = ({ content }: SkillVersion) => isExact || (hash ? hasHash(content, hash) : filled.length === 0);
  /** The copies that are some version, unedited. */
  const unedited = new Map<Copy, SkillVersion>();
  let recorded: SkillVersion | undefined;
  let closest: { version: SkillVersion; distance: number } | undefined;

  /** Gives true once no other version can change the answer. */
  const consider = (version: SkillVersion) => {
    if (!recorded && isRecorded(version)) recorded = version;
    for (const copy of filled) {
      const edit = editOf(version.content, copy.content, entry);
      if (edit.size === 0 && !unedited.has(copy)) unedited.set(copy, version);
      const distance = hash || isExact ? Number.NaN : formatPatch(version.content, copy.content).length;
      if (distance < (closest?.distance ?? Number.POSITIVE_INFINITY)) closest = { version, distance };
    }
    if (recorded) return filled.every((copy) => copy.isCommitted || unedited.has(copy));
    return !hash && unedited.size > 0;
  };
  // If the lock's own commit lacks the skill, no other version can be the one that was installed.
  const isSettled = current ? consider(current) : isExact;
  if (!isSettled) for await (const version of earlier ?? []) if (consider(version)) break;

  // With no hash to go by, a copy is taken for an edit of the version that is most like it.
  const version = recorded ?? [...unedited.values()][0] ?? (earlier && closest?.version);
  const isStale = (copy: Copy) => !copy.isCommitted && (unedited.get(copy) ?? version) !== version;
  return { version, stale: filled.filter(isStale) };
}
