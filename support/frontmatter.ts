import { type Document, isMap, isScalar } from 'yaml';
import { SkillmountError } from './error.ts';
import { checkLimit, LIMITS } from './limits.ts';
import { decode } from './text.ts';
import { parseBounded } from './yaml-bounded.ts';

export interface Frontmatter {
  /** As the author spelt it. */
  name: string | undefined;
  description: string;
  /** The author has set `metadata.internal`, to keep the skill out of installers' lists. */
  internal?: true;
  /** It declares hooks, which Claude Code runs once the skill is in use. */
  hooks?: true;
}

/** Something that skillmount reads past, and that makes some agent drop the skill. */
export type Flaw =
  | 'longDescription'
  | 'longName'
  | 'unquotedColon'
  | 'blankFirstLine'
  | 'byteOrderMark'
  | 'noName'
  | 'repeatedKey'
  | 'invalidYaml';

/** How much of a `SKILL.md` {@link parseFrontmatter} needs to see. */
export const FRONTMATTER_WINDOW = LIMITS.frontmatterBytes.max + 1024;

/** Reads the keys that matter from a `SKILL.md`, as leniently as agents do. `file` is for messages. */
export function parseFrontmatter(bytes: Uint8Array, file: string): Frontmatter {
  const { document } = readLeniently(bytes, file);
  const description = textAt(document, 'description');
  if (!description) throw refusal(file, 'has no description');
  return {
    name: textAt(document, 'name'),
    description,
    ...(textAt(document, 'metadata', 'internal')?.toLowerCase() === 'true' && { internal: true }),
    ...(isMap(document.get('hooks')) && { hooks: true }),
  };
}

/** Every key, with each scalar as text. */
export function frontmatterFields(bytes: Uint8Array, file: string): Record<string, unknown> {
  const { document } = readLeniently(bytes, file);
  try {
    return isMap(document.contents) ? document.toJS() : {};
  } catch (error) {
    // The library throws this for an alias that has no anchor, and for aliases that multiply.
    throw error instanceof ReferenceError ? refusal(file, 'has frontmatter whose aliases cannot be expanded') : error;
  }
}

export function flawsOf(bytes: Uint8Array, file: string): Flaw[] {
  const { document, opening, quoted } = readLeniently(bytes, file);
  const name = textAt(document, 'name');
  const keys = isMap(document.contents) ? document.contents.items.map(({ key }) => String(key)) : [];
  const hasColon = (value: string) => /^[^[{].*:(\s|$)/s.test(value);
  const found: Record<Flaw, boolean> = {
    longDescription: (textAt(document, 'description') ?? '').length > 1024,
    longName: (name ?? '').length > 64,
    unquotedColon: quoted.some(hasColon),
    blankFirstLine: !opening.startsWith('-'),
    byteOrderMark: bytes[0] === 0xef,
    noName: !name,
    repeatedKey: new Set(keys).size < keys.length,
    invalidYaml: !quoted.every(hasColon),
  };
  return (Object.keys(found) as Flaw[]).filter((flaw) => found[flaw]);
}

/** Gives the parsed frontmatter, the text up to it, and the values that had to be quoted before it would parse. */
function readLeniently(bytes: Uint8Array, file: string): { document: Document; opening: string; quoted: string[] } {
  const source = decode(bytes.subarray(0, FRONTMATTER_WINDOW));
  const [opening] = /^\s*---[ \t]*\r?\n/.exec(source) ?? [];
  if (!opening) throw refusal(file, 'has no frontmatter');
  const rest = source.slice(opening.length);
  const end = rest.search(/^---[ \t]*$/m);
  const block = end < 0 ? rest : rest.slice(0, end);
  checkLimit('frontmatterBytes', Buffer.byteLength(block), file);
  if (end < 0) throw refusal(file, 'has frontmatter that is never closed');

  // Nearly all invalid frontmatter only lacks quotes, as in `description: Use when: x`.
  const quoted: string[] = [];
  const quoteProse = (line: string, key: string, value: string) => {
    if (parseValid(line, file)) return line;
    quoted.push(value);
    return `${key}: ${JSON.stringify(value.trim().split(/\s+/).join(' '))}`;
  };
  const document =
    parseValid(block, file) ??
    parseValid(block.replace(/^([\w-]+):[ \t]+([^\s|>].*(?:\r?\n[ \t]+\S.*)*)/gm, quoteProse), file);
  if (!document) throw refusal(file, 'has frontmatter that is not valid YAML');
  return { document, opening, quoted };
}

function parseValid(block: string, file: string): Document | undefined {
  const document = parseBounded(block, file, 'frontmatterTokens');
  return document.errors.length === 0 ? document : undefined;
}

/** Aliases are never expanded here, so they cannot multiply. */
function textAt(document: Document, ...keys: string[]): string | undefined {
  const node = document.getIn(keys, true);
  return (isScalar(node) && String(node.value ?? '').trim()) || undefined;
}

function refusal(file: string, cause: string): SkillmountError {
  const hint = 'a SKILL.md starts with ---, name:, description: and ---';
  return new SkillmountError('invalid-skill', `${file} ${cause}`, hint);
}
