import { SkillmountError, unless } from '../../support/error.ts';
import { parseFrontmatter } from '../../support/frontmatter.ts';
import { needsQuotes } from './name.ts';

/**
 * Rewrites the `name:` of a `SKILL.md`, since agents key on it, and no other byte. Digests in users' locks cover the
 * result, so what this gives for a file must never change.
 */
export function renameSkill(file: Buffer, name: string): Buffer {
  // latin1 maps bytes to characters one to one, so whatever is not touched comes back as it was.
  const [, opening = '', newline = '', block = '', rest = ''] =
    /^(.*?---[ \t]*(\r?\n))(.*?)(^---[ \t]*$.*)/ms.exec(file.toString('latin1')) ?? [];
  const value = needsQuotes(name) ? `"${name}"` : name;
  const attempts = [
    block.replace(/^(["']?name["']?[ \t]*:).*(\r?\n[ \t]+\S.*)*/m, `$1 ${value}`),
    block.replace(/((?:^|[{,])\s*["']?name["']?\s*:)[ \t]*("[^"]*"|'[^']*'|[^,}\r\n]*)/m, `$1 ${value}`),
    `name: ${value}${newline}${block}`,
  ];
  const before = parseFrontmatter(file, 'SKILL.md');
  for (const attempt of attempts) {
    const renamed = Buffer.from(opening + attempt + rest, 'latin1');
    const after = unless(['invalid-skill'], () => parseFrontmatter(renamed, 'SKILL.md'));
    if (after?.name === name && after.description === before.description) return renamed;
  }
  throw new SkillmountError(
    'invalid-skill',
    `the frontmatter of ${name} cannot take a new name`,
    'pin it under its own name',
  );
}
