// skills-lock.json, versions 1 and 2, of https://github.com/vercel-labs/skills.
import * as z from 'zod';
import { text } from '../../../support/yaml-file.ts';
import { type Entry, readItem, type Untakeable, untakeable } from './lock.ts';

const OMITS = /(^|\/)(metadata\.json$|__pycache__\/|__pypackages__\/)/;
/** Some releases that wrote version 1 also left out READMEs, and names that start with `_` or `.`. */
const OMITS_1 = /(^|\/)(metadata\.json$|README\.md$|[_.])/;

const maybe = text.optional();
const itemSchema = z.object({
  source: text,
  sourceType: text,
  sourceUrl: maybe,
  ref: maybe,
  version: maybe,
  skillPath: maybe,
  computedHash: maybe,
});

export const skillsCli = z
  .object({ version: maybe, skills: z.record(text, z.unknown()) })
  .transform(({ version, skills }) => ({
    entries: Object.entries(skills).flatMap(([name, item]) =>
      readItem(name, item, itemSchema, (skill) => ({
        name,
        ref: skill.ref,
        paths: skill.skillPath ? [skill.skillPath] : [],
        hash: skill.computedHash,
        omits: version === '2' ? OMITS : OMITS_1,
        ...sourceOfItem(name, skill),
      })),
    ),
  }));

function sourceOfItem(name: string, item: z.output<typeof itemSchema>): Entry | Untakeable {
  const { sourceType, version } = item;
  const source = item.sourceUrl ?? item.source;
  switch (sourceType) {
    case 'github':
      return { source };
    case 'local':
      return { source: /^([./~]|\w:)/.test(source) ? source : `./${source}` };
    case 'gitlab':
      return { source: source.includes(':') ? source : `gitlab:${source}` };
    case 'git':
      return source.includes(':') ? { source, type: 'git' } : untakeable(name, `the lock gives no host for ${source}`);
    case 'well-known':
      return { source: source.includes('://') ? source : `https://${source}`, type: 'site' };
    case 'download':
      return { source, type: 'file' };
    case 'node_modules':
      return { source: `npm:${source}`, tag: version };
    default:
      return untakeable(name, `its source is of the kind ${sourceType}, which skillmount does not read`);
  }
}
