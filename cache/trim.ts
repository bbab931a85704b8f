import { lstatIfExists } from '../support/files.ts';
import { mapInSteps, type Steps } from '../support/pause.ts';
import { type Digest, isDigest, totalSize } from './digest.ts';
import { type Cache, lastUse, listDigests, pathOf, readSetIndex, readSkillIndex } from './layout.ts';

/**
 * Counts what the cache holds, `roots` first and then the latest used, until `maxSize` bytes are passed. Whatever was
 * last used at or before `cutoff` must go. `needed` is the size of the roots, which stay whether or not they fit.
 */
export function* cutoffForSize(
  cache: Cache,
  roots: ReadonlySet<string>,
  maxSize: number,
): Steps<{ cutoff: number; needed: number }> {
  const counted = new Set<Digest>();
  let size = 0;
  function* count(digest: Digest): Steps {
    yield;
    if (counted.has(digest)) return;
    counted.add(digest);
    // A set is made of hard links, so only its skills take space.
    const files = readSkillIndex(cache, digest);
    size += totalSize(files ?? []) + (lstatIfExists(pathOf(cache, 'index', digest))?.size ?? 0);
    if (!files) for (const skill of readSetIndex(cache, digest) ?? []) yield* count(skill.digest);
  }
  for (const root of roots) if (isDigest(root)) yield* count(root);
  const needed = size;
  const digests = listDigests(cache, 'index');
  const uses = yield* mapInSteps(digests, (digest) => ({ digest, time: lastUse(cache, 'index', digest) }));
  for (const { digest, time } of uses.sort((a, b) => b.time - a.time)) {
    yield* count(digest);
    if (size > Math.max(maxSize, needed)) return { cutoff: time, needed };
  }
  return { cutoff: Number.NEGATIVE_INFINITY, needed };
}
