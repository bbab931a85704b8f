import { parse } from 'jsonc-parser';
import { ignoring } from '../support/error.ts';
import { parseFrontmatter } from '../support/frontmatter.ts';
import { decode } from '../support/text.ts';
import type { Digest } from './digest.ts';
import { type CacheView, pathOf, readSkillIndex } from './layout.ts';
import { readVerified } from './read.ts';

const PLUGIN_FILE = '.claude-plugin/plugin.json';

/** The description of a cached skill or plugin. Nothing if the skill is not there, is damaged or has none. */
export function describeSkill(view: CacheView, digest: Digest): string | undefined {
  const files = readSkillIndex(view, digest) ?? [];
  const file = files.find(({ path }) => path === 'SKILL.md') ?? files.find(({ path }) => path === PLUGIN_FILE);
  if (!file) return undefined;
  return ignoring(['integrity', 'invalid-skill', 'limit'], () => {
    const bytes = Buffer.concat([...readVerified(pathOf(view, 'skills', digest), file)]);
    if (file.path !== PLUGIN_FILE) return parseFrontmatter(bytes, file.path).description;
    const { description } = parse(decode(bytes)) ?? {};
    return typeof description === 'string' && description ? description : 'A plugin';
  });
}
