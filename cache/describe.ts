import { ignoring } from '../support/error.ts';
import { parseFrontmatter } from '../support/frontmatter.ts';
import type { Digest } from './digest.ts';
import { type CacheView, pathOf, readSkillIndex } from './layout.ts';
import { readVerified } from './read.ts';

/** The description of a cached skill. Nothing if the skill is not there, is damaged or has none. */
export function describeSkill(view: CacheView, digest: Digest): string | undefined {
  const file = readSkillIndex(view, digest)?.find(({ path }) => path === 'SKILL.md');
  if (!file) return undefined;
  return ignoring(['integrity', 'invalid-skill', 'limit'], () => {
    const bytes = Buffer.concat([...readVerified(pathOf(view, 'skills', digest), file)]);
    return parseFrontmatter(bytes, file.path).description;
  });
}
