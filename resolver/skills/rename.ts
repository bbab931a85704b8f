import { ignoring, SkillmountError } from '../../support/error.ts';
import { parseFrontmatter } from '../../support/frontmatter.ts';
import { needsQuotes } from './name.ts';

const FLOW_NAME = /((?:^|[{,])[ \t]*["']?name["']?[ \t]*:)[ \t]*("(?:[^"\\]|\\.)*"|'(?:[^']|'')*'|[^,}\r\n]*)/gm;

/**
 * Rewrites the `name:` of a `SKILL.md`, since agents key on it, and no other byte. Digests in users' locks cover the
 * result, so what this gives for a file must never change.
 */
export function renameSkill(file: Buffer, name: string): Buffer {
  // latin1 maps bytes to characters one to one, so whatever is not touched comes back as it was.
  const [, opening = '', newline = '', block = '', rest = ''] =
    /^(.*?---[ \t]*(\r?\n))(.*?)(^---[ \t]*$.*)/ms.exec(file.toString('latin1')) ?? [];
  const value = needsQuotes(name) ? `"${name}"` : name;
  // Much real frontmatter is not valid YAML, so each way to write a name is tried, and the result is read back.
  const attempts = [
    block.replace(/^(["']?name["']?[ \t]*:).*(\r?\n[ \t]+\S.*)*/m, `$1 ${value}`),
    ...Array.from(
      block.matchAll(FLOW_NAME),
      ({ 0: pair, 1: key, index }) => `${block.slice(0, index)}${key} ${value}${block.slice(index + pair.length)}`,
    ).slice(0, 16),
    `name: ${value}${newline}${block}`,
    block.replace('{', `{name: ${value}, `),
  ];
  const before = parseFrontmatter(file, 'SKILL.md');
  for (const attempt of attempts) {
    const renamed = Buffer.from(opening + attempt + rest, 'latin1');
    const after = ignoring(['invalid-skill'], () => parseFrontmatter(renamed, 'SKILL.md'));
    if (after?.name === name && after.description === before.description) return renamed;
  }
  throw new SkillmountError(
    'invalid-skill',
    `the frontmatter of ${name} cannot take a new name`,
    'pin it under its own name',
  );
}
