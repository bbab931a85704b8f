import { lstatIfExists } from '../support/files.ts';
import { type Digest, isDigest, totalSize } from './digest.ts';
import { type Cache, listDigests, pathOf, readSetIndex, readSkillIndex } from './layout.ts';

/**
 * Counts what the cache holds, `roots` first and then the latest used, until `maxSize` bytes are passed. Whatever was
 * last used at or before `cutoff` must go. `needed` is the size of the roots, which stay whether or not they fit.
 */
export function cutoffForSize(cache: Cache, roots: ReadonlySet<string>, maxSize: number) {
  const counted = new Set<Digest>();
  let size = 0;
  const count = (digest: Digest) => {
    if (counted.has(digest)) return;
    counted.add(digest);
    // A set is made of hard links, so only its skills take space.
    const files = readSkillIndex(cache, digest);
    size += totalSize(files ?? []) + (lstatIfExists(pathOf(cache, 'index', digest))?.size ?? 0);
    if (!files) for (const skill of readSetIndex(cache, digest) ?? []) count(skill.digest);
  };
  for (const root of roots) if (isDigest(root)) count(root);
  const needed = size;
  const uses = listDigests(cache, 'index')
    .map((digest) => ({ digest, time: lstatIfExists(pathOf(cache, 'index', digest))?.mtimeMs ?? 0 }))
    .sort((a, b) => b.time - a.time);
  for (const { digest, time } of uses) {
    count(digest);
    if (size > Math.max(maxSize, needed)) return { cutoff: time, needed };
  }
  return { cutoff: Number.NEGATIVE_INFINITY, needed };
}
