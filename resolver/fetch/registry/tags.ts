import type { Digest, SetEntry } from '../../../cache/digest.ts';

export function tagOf(set: Digest): string {
  return `sha256-${set}`;
}

/**
 * The sets under which a lock's pins are pushed and looked for: all of them, and those that do not come from a folder.
 * The second stays the same when the project edits a skill of its own.
 */
export function setsToTag<T extends SetEntry & { source?: string }>(skills: readonly T[]): (readonly T[])[] {
  const remote = skills.filter(({ source = '' }) => !/^\.\.?(\/|$)/.test(source));
  return remote.length > 0 && remote.length < skills.length ? [skills, remote] : [skills];
}
