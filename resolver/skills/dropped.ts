// Agents read frontmatter more strictly than skillmount does, and drop a skill that they cannot read without a word.
import { cacheOf } from '../../cache/layout.ts';
import { readCached } from '../../cache/read.ts';
import type { Context } from '../../support/context.ts';
import { ignoring } from '../../support/error.ts';
import { type Flaw, flawsOf } from '../../support/frontmatter.ts';
import { DEFAULT_AGENTS } from '../agents.ts';
import type { Pin, Project } from '../project/project.ts';
import { joinPath } from '../source/tree.ts';

/** Measured with the versions in docs/testing.md. Claude Code loads all of these. */
const DROPPED: Record<Flaw, { cause: string; by: string[] }> = {
  longDescription: { cause: 'a description of over 1,024 characters', by: ['github-copilot'] },
  longName: { cause: 'a name of over 64 characters', by: ['github-copilot', 'codex'] },
  unquotedColon: { cause: 'a colon in a value that is not quoted', by: ['github-copilot', 'pi'] },
  blankFirstLine: { cause: 'a blank first line', by: ['github-copilot', 'codex', 'gemini-cli', 'opencode', 'pi'] },
  byteOrderMark: { cause: 'a byte-order mark', by: ['codex'] },
  noName: { cause: 'no name', by: ['gemini-cli', 'opencode'] },
  repeatedKey: { cause: 'a key that is repeated', by: ['pi'] },
  invalidYaml: { cause: 'a value that is not valid YAML without quotes', by: ['pi'] },
};

/** Warns of each of these cached skills that one of the project's agents will not load. */
export function warnOfDropped(
  context: Context,
  { agents = DEFAULT_AGENTS }: Pick<Project, 'agents'>,
  pins: readonly Pin[],
): void {
  if (!Object.values(DROPPED).some(({ by }) => by.some((id) => agents.includes(id)))) return;
  for (const pin of pins) {
    for (const [name, folder] of Object.entries(pin.plugin?.skills ?? { [pin.name]: '.' })) {
      const file = joinPath(folder, 'SKILL.md');
      const bytes = readCached(cacheOf(context.home), pin.digest, file);
      for (const flaw of (bytes && ignoring(['invalid-skill', 'limit'], () => flawsOf(bytes, file))) ?? []) {
        const { cause, by } = DROPPED[flaw];
        const affected = agents.filter((id) => by.includes(id)).join(' and ');
        if (affected)
          context.warn(
            'agent',
            `${affected} will not load ${name}, since its ${file} has ${cause}; to mend it, run: skillmount patch ${pin.name}`,
          );
      }
    }
  }
}
