// The kinds of source, and which of them a text names. A warm `place` loads this file, so each kind loads the code
// that opens it by dynamic import.
import { posix } from 'node:path';
import { unescape as unescapeUrl } from 'node:querystring';
import { ignoring, SkillmountError } from '../../support/error.ts';
import { redact } from '../../support/text.ts';
import { addressOfUrl } from './address.ts';
import { file } from './kinds/file.ts';
import { git } from './kinds/git.ts';
import { local } from './kinds/local.ts';
import { npm } from './kinds/npm.ts';
import { site } from './kinds/site.ts';
import { unknown } from './kinds/unknown.ts';
import { url } from './kinds/url.ts';
import { checkRef, type Kind, type SourceSpec } from './spec.ts';

export { COMMIT, checkRef, checkSubpath, isRange, type SourceSpec } from './spec.ts';

/** A text is offered to each in this order. */
const KINDS: { [S in SourceSpec as S['kind']]: Kind<S> } = { local, npm, unknown, file, site, git, url };

export function kindOf({ kind }: SourceSpec): Kind {
  return KINDS[kind];
}

/** An item of a manifest, or a pin. */
export type Stored = { source: string; type?: string; ref?: string; commit?: string };

/** Reads a source as a user types it. */
export function parseSource(input: string): SourceSpec {
  return parseAs(Object.values(KINDS), input, false);
}

/** The source of a manifest's item or of a pin. What the item records settles which kind an ambiguous text is. */
export function sourceOf({ source, type, ref, commit }: Stored): SourceSpec {
  if (isUnknownType(type)) return { kind: 'unknown', source };
  if (type) return parseAs([local, KINDS[type as SourceSpec['kind']]], source, true);
  return commit || (ref && /^http/i.test(source)) ? parseAs([local, git], source, true) : parseSource(source);
}

export function isUnknownType(type: unknown): boolean {
  return typeof type === 'string' && !['site', 'file', 'npm'].includes(type);
}

/** Whether the source is a path on this machine. */
export function isLocal({ kind }: SourceSpec): boolean {
  return kind === 'local';
}

/** Whether the source is a browser's URL, whose ref and folder have not been told apart yet. */
export function isPage(spec: SourceSpec): boolean {
  return spec.kind === 'git' && Boolean(spec.refAndPath);
}

/** The source with any shorthand spelt out. */
export function inFull(spec: SourceSpec): string {
  return spec.kind === 'git' ? spec.url : spec.source;
}

/** The same for two spellings of one source, such as `owner/repo` and its https URL. */
export function identityOf(source: string): string {
  const spec = ignoring(['usage'], () => parseSource(source));
  if (spec && isLocal(spec)) return posix.normalize(`${source}/`);
  return spec && !source.includes('?') ? inFull(spec).replace(/\.git$/, '') : source;
}

/** What prefixes are matched against, such as `github.com/acme/skills` or `npm:@acme/skills`. A path has none. */
export function addressOf(source: string | Stored): string | undefined {
  const spec = ignoring(['usage'], () => sourceOf(typeof source === 'string' ? { source } : source));
  return spec && !isLocal(spec) ? addressOfUrl(inFull(spec)) : undefined;
}

function parseAs(kinds: Kind[], input: string, known: boolean): SourceSpec {
  if (/\p{Cc}/u.test(input)) throw notASource(input);
  const [, location = '', ref, skill] = /^([^#]*)(?:#([^@]*)(?:@(.*))?)?$/s.exec(input) ?? [];
  for (const kind of kinds) {
    // A folder's name may hold a #.
    const spec = kind.parse(kind === local ? input : location, known);
    if (!spec) continue;
    if (kind === local) return spec;
    // A password with a # in it looks like `#ref@skill`. The rest of its URL has a slash, which no skill's name has.
    if (skill?.includes('/')) break;
    // On a browser's URL the fragment is a place in the page.
    if (isPage(spec) || location.includes('?')) return spec;
    return { ...spec, ...(ref && { ref: checkRef(unescapeUrl(ref)) }), ...(skill && { skill: unescapeUrl(skill) }) };
  }
  throw notASource(input);
}

function notASource(input: string): SkillmountError {
  return new SkillmountError(
    'usage',
    `"${redact(input.replace(/\s(?=.*@)/gs, '%20'))}" is not a source`,
    'give owner/repo, a URL (https, ssh, git or file), npm:<package>, or a path that starts with ./ or /',
  );
}
