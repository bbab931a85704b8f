// What every kind of source has in common: how it is described, and what opening it gives.
import type { Context } from '../../support/context.ts';
import { SkillmountError } from '../../support/error.ts';
import type { ProjectLocation } from '../repository.ts';
import type { Tree } from './tree.ts';

/** From the URL that was typed. They are used for this call alone. */
export interface Credentials {
  username: string;
  password: string;
}

/** What a source argument says. Each kind has its file in kinds/. */
export type SourceSpec = LocalSpec | GitSpec | SiteSpec | FileSpec | NpmSpec | UrlSpec | UnknownSpec;

interface Spec<K extends string> {
  kind: K;
  /** The source alone, as the manifest and the lock hold it. It never has a secret. */
  source: string;
  /** The user may ask any source for a ref, a folder and a skill. A source that has no refs refuses one. */
  ref?: string;
  path?: string;
  skill?: string;
}

export type LocalSpec = Spec<'local'>;
export type NpmSpec = Spec<'npm'>;
export type UnknownSpec = Spec<'unknown'>;

export interface GitSpec extends Spec<'git'> {
  /** What git is given. It differs from `source` for a shorthand such as `owner/repo`. */
  url: string;
  credentials?: Credentials;
  /** The ref was written as `owner/repo@v1.0.0`, where a skill's name belongs. */
  refAfterAt?: boolean;
  /** `<ref>/<path>` from a browser's URL. Only the remote knows where the ref ends. */
  refAndPath?: string;
}

export interface SiteSpec extends Spec<'site'> {
  credentials?: Credentials;
}

export interface FileSpec extends Spec<'file'> {
  credentials?: Credentials;
  /** The whole query as it was typed, with any signature. It is used for this call alone. */
  query?: string;
}

/** An http URL that may be a repository, a site or a file. Only its server can tell which. */
export interface UrlSpec extends Spec<'url'>, Pick<FileSpec, 'credentials' | 'query'> {}

/** What names one exact state of a source. A folder has none of it, and is pinned by its digest alone. */
export interface Resolution {
  /** The kind of source. Absent for a git repository and a folder. It may be one that only a later release opens. */
  type?: string;
  /** The tag that a range resolved to, or a package's version. */
  tag?: string;
  commit?: string;
  /** The submodules that the skill has files from, by their paths in the source. */
  submodules?: string[];
  /** Where a site keeps the skill. */
  url?: string;
  /** The hash of what was downloaded, in the notation of Subresource Integrity. */
  integrity?: string;
}

export type OpenOptions<S extends SourceSpec = SourceSpec> = S & Opening;

/** With a `commit` or a `tag`, that version is opened rather than the one that the ref means now. */
export interface Opening extends Pick<Resolution, 'commit' | 'tag'> {
  /** The pins that are being fetched. The source is opened as they were made, and need hold nothing else. */
  pinned?: readonly (Resolution & { path: string })[];
  /** The skills that are asked for by name, which may take a look into submodules. */
  names?: readonly string[];
  /** Submodules to follow in any case, since pins come from them. */
  submodules?: readonly string[];
  /** Download every file at once, so that reading the tree later needs no network. */
  whole?: boolean;
}

export interface Opened extends Pick<Resolution, 'type' | 'tag' | 'commit' | 'integrity'> {
  tree: Tree;
  source?: string;
  ref?: string;
  /** The folder to look in, if the source's spelling named one. */
  path?: string;
  /** What a skill at the root is called if it gives no name. */
  rootName?: string;
  /** The tree cannot say which files are executable. */
  lacksModes?: boolean;
  /** What the pin of the skill in `folder`, whose files have these ids, records besides the above. */
  partOf?(folder: string, ids: readonly string[]): Resolution;
}

/** One state that a source has been in. Its `tag` and `commit` open it. */
export interface Version extends Pick<Resolution, 'tag' | 'commit'> {
  date: Date;
}

/** What a kind is given to open a source with. */
export interface Workplace {
  context: Context;
  location: ProjectLocation;
  /** A folder that is removed when the source is closed. */
  scratch: string;
}

export interface Kind<S extends SourceSpec = SourceSpec> {
  /** Gives nothing if the text is not a source of this kind. With `known`, a manifest or lock has said that it is. */
  parse(text: string, known?: boolean): S | undefined;
  /** See `listVersions`. A kind that has no history leaves this out. */
  resolve?(place: Workplace, spec: S, since?: Date): Promise<Version[] | undefined>;
  open(place: Workplace, spec: OpenOptions<S>): Promise<Opened>;
}

export const COMMIT = /^([0-9a-f]{40}|[0-9a-f]{64})$/;
const COMPARATOR = /^([<>]=?|[=^~])?v?(\d+|[xX*])(\.(\d+|[xX*])){0,2}(-[\w.-]+)?$/;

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

/** A SHA-256 as Subresource Integrity writes it. The hex digits may have `sha256:` before them. */
export function integrityOfHex(hex: string): string {
  return `sha256-${Buffer.from(hex.replace('sha256:', ''), 'hex').toString('base64')}`;
}

export function refuseRef({ source, ref, commit }: OpenOptions): void {
  if (ref ?? commit)
    throw new SkillmountError(
      'usage',
      `${source} is not a git repository of its own, so it has no ref`,
      'leave the ref out',
    );
}
