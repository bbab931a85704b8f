// The share as files and folders. Below a digest they come from its index, so a stray file in the cache is not served.

import { dirname } from 'node:path';
import { contentType } from 'mime-types';
import { type Digest, type FileEntry, isDigest } from '../cache/digest.ts';
import { AREAS, type Area } from '../cache/layout.ts';
import type { Contents, FolderIndex } from './contents.ts';
import { parsePath, pathPart } from './path.ts';
import { NOT_FOUND } from './reply.ts';
import type { Scope } from './scope.ts';

interface Common {
  name: string;
  /** In milliseconds, and a whole second. */
  modified: number;
  etag: string;
}

export interface FileResource extends Common {
  kind: 'file';
  /** Where `file.path` starts on disk. */
  folder: string;
  file: FileEntry;
}

export interface FolderResource extends Common {
  kind: 'folder';
  names(): readonly string[];
  child(name: string): Resource | undefined;
}

export type Resource = FileResource | FolderResource;

/** The set, skill or index that a path belongs to. */
export interface Owner {
  area: Area;
  digest: Digest;
}

export interface Located {
  /** The names in the path, as the client spelt them. */
  names: string[];
  resource: Resource;
  /** The root and the three folders in it have no owner. */
  owner: Owner | undefined;
}

/** An index file's own time says when it was last used, and would make clients fetch it again and again. */
const INDEX_DATE = Date.UTC(2000, 0);

/** Scripts and settings that the registry of types lacks, or takes for something else (`.ts` for a video). */
const PLAIN_TEXT = /(^[^.]*|^\.[^.]+|\.(py|pyi|[cm]?ts|tsx|sh|bash|zsh|rb|rs|go|ps1|toml|lock|cfg|env))$/i;

/** What a request target names. Refuses with 404 what is not there and what the scope does not cover alike. */
export function locate(contents: Contents, scope: Scope, target: string): Located {
  const names = parsePath(target);
  const area = AREAS.find((known) => known === names[0]);
  const [, digest = ''] = names;
  const owner = area && isDigest(digest) ? { area, digest } : undefined;
  let resource = owner ? digestResource(contents, scope, owner) : rootFolder(contents, scope);
  for (const name of names.slice(owner ? 2 : 0))
    resource = resource?.kind === 'folder' ? resource.child(name) : undefined;
  if (!resource || (resource.kind === 'file' && pathPart(target).endsWith('/'))) throw NOT_FOUND;
  if (owner) contents.markServed(scope, owner.digest);
  return { names, resource, owner };
}

export function typeOf({ name }: Resource): string {
  if (PLAIN_TEXT.test(name)) return 'text/plain; charset=utf-8';
  return contentType(name) || 'application/octet-stream';
}

let dates = { modified: Number.NaN, http: '', iso: '' };

/** A resource's time as text. Writing a date is slow, and all that lies in a set has the same one. */
export function datesOf({ modified }: Resource): { http: string; iso: string } {
  if (dates.modified === modified) return dates;
  const date = new Date(modified);
  dates = { modified, http: date.toUTCString(), iso: date.toISOString().replace('.000', '') };
  return dates;
}

function rootFolder(contents: Contents, scope: Scope): FolderResource {
  const modified = contents.modified();
  const common = { kind: 'folder', modified, etag: `"${modified / 1000}"` } as const;
  const areaFolder = (area: Area): FolderResource => ({
    ...common,
    name: area,
    names: () => contents.list(scope, area),
    child: (digest) => (isDigest(digest) ? digestResource(contents, scope, { area, digest }) : undefined),
  });
  return {
    ...common,
    name: '',
    names: () => AREAS,
    child: (name) => AREAS.map(areaFolder).find((area) => area.name === name),
  };
}

function digestResource(contents: Contents, scope: Scope, { area, digest }: Owner): Resource | undefined {
  const stored = contents.shows(scope, area, digest);
  if (!stored) return undefined;
  const { path, size, modified } = stored;
  const etag = `"${digest}"`;
  if (area === 'index') {
    const file = { path: digest, hash: digest, executable: false, size };
    return { kind: 'file', name: digest, modified: INDEX_DATE, etag, folder: dirname(path), file };
  }
  if (area === 'skills') return skillFolder({ name: digest, modified, etag }, path, () => contents.skill(digest).tree);
  return {
    kind: 'folder',
    name: digest,
    modified,
    etag,
    names: () => contents.set(digest).skills.map(({ name }) => name),
    child(name) {
      const skill = contents.set(digest).byName.get(name);
      if (skill === undefined) return undefined;
      return skillFolder({ name, modified, etag: `"${skill}"` }, `${path}/${name}`, () => contents.skill(skill).tree);
    },
  };
}

/** A folder of the skill at `folder`. Its index is not read until something asks what is in it. */
function skillFolder({ name, modified, etag }: Common, folder: string, tree: () => FolderIndex): FolderResource {
  return {
    kind: 'folder',
    name,
    modified,
    etag,
    names: () => Array.from(tree().values(), (child) => child.name),
    child(wanted) {
      const child = tree().get(wanted.normalize('NFC'));
      if (!child) return undefined;
      const { name, content } = child;
      if (content instanceof Map) return skillFolder({ name, modified, etag }, folder, () => content);
      return { kind: 'file', name, modified, etag: `"${content.hash}"`, folder, file: content };
    },
  };
}
