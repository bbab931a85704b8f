import { posix } from 'node:path';
import { unescape as unescapeUrl } from 'node:querystring';
import { ignoring, SkillmountError } from '../../support/error.ts';
import { redact } from '../../support/text.ts';

export interface Credentials {
  username: string;
  password: string;
}

/** What a source argument says. */
export interface SourceSpec {
  /** The repository or folder alone, as the manifest and the lock cache it. It never holds a secret. */
  source: string;
  /** What git fetches. Absent for a local path. */
  url?: string;
  credentials?: Credentials;
  ref?: string;
  path?: string;
  skill?: string;
  /** `<ref>/<path>` from a browser's URL. Only the remote knows where the ref ends. */
  refAndPath?: string;
}

export const COMMIT = /^([0-9a-f]{40}|[0-9a-f]{64})$/;

const COMPARATOR = /^([<>]=?|[=^~])?v?(\d+|[xX*])(\.(\d+|[xX*])){0,2}(-[\w.-]+)?$/;
const LOCAL_PATH = /^((\.\.?|~)($|[/\\])|[/\\]|[a-z]:[/\\])/i;
const GITHUB = /^(?:github:|(?:www\.)?github\.com\/)?(\w[\w-]*\/(?!\.+(?:$|[/@]))[\w.-]+?)(?:\.git)*(?:@(.+)|\/(.*))?$/;
const GITLAB = /^gitlab:(\w[\w.-]*(?:\/\w[\w.-]*?)+)(?:\.git)*(?:@(.+)|\/)?$/;
const SCP = /^(\w[\w.-]*@)?\w[\w.-]+:(?![:-]|\/\/)[^@]+$/;
const BROWSER_PATH = /^(\/.+?)\/-\/(?:tree|blob|raw)\/(.+)$|^(\/[^/]+\/[^/]+)\/(?:tree|blob)\/(.+)$/;

export function parseSource(input: string): SourceSpec {
  if (/\p{Cc}/u.test(input)) throw notASource(input);
  if (LOCAL_PATH.test(input)) return { source: input };
  const [, location = '', ref, skill] = /^([^#]*)(?:#([^@]*)(?:@(.*))?)?$/s.exec(input) ?? [];
  const spec = parseLocation(location);
  // What follows the @ of a password that holds a # is a host and a path, not a skill.
  if (!spec || skill?.includes('/')) throw notASource(input);
  // On a browser's URL the fragment is a place in the page.
  if (spec.refAndPath || location.includes('?')) return spec;
  return { ...spec, ...(ref && { ref: checkRef(unescapeUrl(ref)) }), ...(skill && { skill: unescapeUrl(skill) }) };
}

function parseLocation(location: string): SourceSpec | undefined {
  if (/^(https?|ssh|git|file):\/\//i.test(location)) return parseUrl(location);
  if (/^(www\.)?github\.com\/[^/]+\/[^/]+\/(tree|blob)\/|^gitlab\.com\//.test(location))
    return parseUrl(`https://${location}`);
  if (/^gitlab:.*\/-\//.test(location)) return parseUrl(location.replace('gitlab:', 'https://gitlab.com/'));
  const [, repository, skill, path] = GITHUB.exec(location) ?? [];
  if (repository) {
    const url = `https://github.com/${repository}.git`;
    return { source: repository, url, ...(skill && { skill }), ...(path && { path: checkSubpath(path) }) };
  }
  const [, project, picked] = GITLAB.exec(location) ?? [];
  if (project)
    return { source: `gitlab:${project}`, url: `https://gitlab.com/${project}.git`, ...(picked && { skill: picked }) };
  return SCP.test(location) && !/^git(hub|lab):/.test(location) ? { source: location, url: location } : undefined;
}

function parseUrl(text: string): SourceSpec | undefined {
  const parsed = URL.parse(text);
  if (!parsed || [parsed.hostname, parsed.username].some((part) => part.startsWith('-'))) return undefined;
  const { protocol, host, username, password } = parsed;
  const pathname = parsed.pathname.replace(/\/+$/, '');
  if (!protocol.startsWith('http')) {
    const url = `${protocol}//${username && `${username}@`}${host}${pathname}`;
    return pathname ? { source: url, url } : undefined;
  }
  const match = BROWSER_PATH.exec(pathname);
  const url = `${protocol}//${host}${match ? (match[1] ?? match[3]) : pathname}`;
  const refAndPath = match?.[2] ?? match?.[4];
  return {
    source: url,
    url,
    // A user name alone may well be a token.
    ...((username || password) && {
      credentials: { username: unescapeUrl(username), password: unescapeUrl(password) },
    }),
    ...(refAndPath && { refAndPath: unescapeUrl(refAndPath) }),
  };
}

/** The same for two spellings of one source, such as `owner/repo` and its https URL. */
export function identityOf(source: string): string {
  const { url } = ignoring(['usage'], () => parseSource(source)) ?? { url: source };
  return url?.replace(/\.git$/, '') ?? posix.normalize(`${source}/`);
}

/** Git's rules for a ref name, and no leading dash, which git would take for an option. */
export function checkRef(ref: string): string {
  if (isRange(ref) || !/^$|^[-/]|[\p{Cc} ~^:?*[\\]|\.\.|@\{|[/.]$/u.test(ref)) return ref;
  throw new SkillmountError(
    'usage',
    `"${ref}" is not a ref`,
    'give a branch, a tag, a commit id or a range such as ^1.4',
  );
}

/** Whether a ref is a range of versions. It needs an operator, since `1.4` and `1.x` may well be branches. */
export function isRange(ref: string): boolean {
  const comparators = ref.replace(/([<>=^~]) /g, '$1').split(/ ?\|\| ?| - | /);
  return /[<>=^~* |]/.test(ref) && comparators.every((comparator) => COMPARATOR.test(comparator));
}

/** A folder within a source, in the one spelling that files use. The source's root is `.`. */
export function checkSubpath(path: string): string {
  const parts = path.split('/').filter((part) => part !== '' && part !== '.');
  if (parts.includes('..') || /[\p{Cc}\\]/u.test(path)) {
    throw new SkillmountError(
      'usage',
      `"${path}" is not a path within the source`,
      'write it from the root of the source, such as skills/pdf',
    );
  }
  if (parts.at(-1) === 'SKILL.md') parts.pop();
  return parts.join('/') || '.';
}

function notASource(input: string): SkillmountError {
  return new SkillmountError(
    'usage',
    `"${redact(input.replace(/\s(?=.*@)/gs, '%20'))}" is not a source`,
    'give owner/repo, a git URL (https, ssh, git or file), or a path that starts with ./ or /',
  );
}
