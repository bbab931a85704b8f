import { parse } from 'jsonc-parser';
import { ignoring } from '../support/error.ts';
import { parseFrontmatter } from '../support/frontmatter.ts';
import { decode } from '../support/text.ts';
import type { Digest } from './digest.ts';
import type { CacheView } from './layout.ts';
import { readCached } from './read.ts';

/** The description of a cached skill or plugin. Nothing if the skill is not there, is damaged or has none. */
export function describeSkill(view: CacheView, digest: Digest): string | undefined {
  return ignoring(['integrity', 'invalid-skill', 'limit'], () => {
    const skill = readCached(view, digest, 'SKILL.md');
    if (skill) return parseFrontmatter(skill, 'SKILL.md').description;
    const plugin = readCached(view, digest, '.claude-plugin/plugin.json');
    const description = plugin && parse(decode(plugin))?.description;
    return plugin && (typeof description === 'string' && description ? description : 'A plugin');
  });
}
