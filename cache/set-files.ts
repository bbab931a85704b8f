import { type Digest, type FileEntry, formatSkillIndex, parseSkillIndex } from './digest.ts';
import { type CacheView, readSkillIndex } from './layout.ts';
import { damaged } from './read.ts';
import { filesMatching, scanTree } from './verify.ts';

/** The files of the skill in `folder`, in its index's order. A container's view has no indexes, so there it is hashed. */
export function filesOfSkill(view: CacheView, digest: Digest, folder: string): FileEntry[] {
  const indexed = readSkillIndex(view, digest);
  if (indexed) return indexed;
  const files = filesMatching(scanTree(folder), digest);
  if (!files) throw damaged(folder);
  return parseSkillIndex(formatSkillIndex(files), folder);
}
