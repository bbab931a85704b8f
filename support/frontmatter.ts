import { isMap, isScalar } from 'yaml';
import { SkillmountError } from './error.ts';
import { checkLimit, LIMITS } from './limits.ts';
import { decode } from './text.ts';
import { parseBounded } from './yaml-bounded.ts';

export interface Frontmatter {
  /** As the author spelt it. */
  name: string | undefined;
  description: string;
}

/** How much of a `SKILL.md` {@link parseFrontmatter} needs to see. */
export const FRONTMATTER_WINDOW = LIMITS.frontmatterBytes.max + 1024;

/** Reads the two keys that matter from a `SKILL.md`, as leniently as agents do. `file` is for messages. */
export function parseFrontmatter(bytes: Uint8Array, file: string): Frontmatter {
  const refuse = (cause: string) =>
    new SkillmountError('invalid-skill', `${file} ${cause}`, 'a SKILL.md starts with ---, name:, description: and ---');
  const source = decode(bytes.subarray(0, FRONTMATTER_WINDOW));
  const opening = /^\s*---[ \t]*\r?\n/.exec(source);
  if (!opening) throw refuse('has no frontmatter');
  const rest = source.slice(opening[0].length);
  const end = rest.search(/^---[ \t]*$/m);
  const block = end < 0 ? rest : rest.slice(0, end);
  checkLimit('frontmatterBytes', Buffer.byteLength(block), file);
  if (end < 0) throw refuse('has frontmatter that is never closed');

  const fields = readFields(block, file) ?? readFields(quoteProse(block, file), file);
  if (!fields) throw refuse('has frontmatter that is not valid YAML');
  if (!fields.description) throw refuse('has no description');
  return { name: fields.name, description: fields.description };
}

function readFields(block: string, file: string): Partial<Frontmatter> | undefined {
  const document = parseBounded(block, file, 'frontmatterTokens');
  if (document.errors.length > 0) return undefined;
  // Aliases are never expanded, so they cannot multiply.
  const field = (key: string) => {
    const node = isMap(document.contents) ? document.contents.get(key, true) : undefined;
    return (isScalar(node) && String(node.value ?? '').trim()) || undefined;
  };
  return { name: field('name'), description: field('description') };
}

/** Nearly all invalid frontmatter only lacks quotes, as in `description: Use when: x`. Adds them. */
function quoteProse(block: string, file: string): string {
  return block.replace(/^([\w-]+):[ \t]+([^\s|>].*(?:\r?\n[ \t]+\S.*)*)/gm, (line, key: string, value: string) =>
    readFields(line, file) ? line : `${key}: ${JSON.stringify(value.trim().split(/\s+/).join(' '))}`,
  );
}
