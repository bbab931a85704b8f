import type { Content } from '../../cache/draft.ts';
import { checkLimit } from '../../support/limits.ts';

export interface TreeEntry {
  kind: 'file' | 'executable' | 'link' | 'folder' | 'submodule';
  /** Names the content. In a repository it is the blob's id. */
  id: string;
}

export interface Blob {
  id: string;
  size: number;
  /** Good only until the visitor returns. */
  content: Content;
}

export interface Blobs {
  /** Gets ready to read these, in one round trip. */
  prefetch?(ids: readonly string[]): Promise<void>;
  /** Visits each of these in turn. */
  read(ids: readonly string[], visit: (blob: Blob) => Promise<void>): Promise<void>;
}

/** A source at one moment. Discovery, link resolution and hashing see every kind of source through this alone. */
export interface Tree extends Blobs {
  /** Paths use `/`, and the root is the empty path. */
  list(folder: string): ReadonlyMap<string, TreeEntry>;
  linkTarget(id: string): Promise<string>;
}

/** A file as git lists it. */
export interface Listed {
  path: string;
  mode: string;
  id: string;
}

const KINDS: Record<string, TreeEntry['kind']> = { 100755: 'executable', 120000: 'link', 160000: 'submodule' };
const NOTHING: ReadonlyMap<string, TreeEntry> = new Map();
export const FOLDER: TreeEntry = { kind: 'folder', id: '' };

/** The tree that a recursive git listing describes. */
export function listedTree(files: readonly Listed[], blobs: Blobs): Tree {
  const folders = new Map<string, Map<string, TreeEntry>>();
  const add = (path: string, entry: TreeEntry) => {
    const cut = path.lastIndexOf('/');
    const parent = path.slice(0, Math.max(cut, 0));
    const siblings = folders.get(parent) ?? new Map();
    siblings.set(path.slice(cut + 1), entry);
    if (folders.has(parent)) return undefined;
    checkLimit('sourceEntries', folders.set(parent, siblings).size, 'the source');
    return parent;
  };
  for (const { path, mode, id } of files) {
    let unlisted = add(path, { kind: KINDS[mode] ?? 'file', id });
    while (unlisted) unlisted = add(unlisted, FOLDER);
  }

  // Links are tiny, and a source with one tends to have many, so they all come with the first round trip.
  const links = files.flatMap(({ mode, id }) => (KINDS[mode] === 'link' ? id : []));
  let targets: Promise<Map<string, Buffer>> | undefined;
  return {
    list: (folder) => folders.get(folder) ?? NOTHING,
    read: blobs.read,
    prefetch: async (ids) => blobs.prefetch?.([...ids, ...links]),
    async linkTarget(id) {
      targets ??= readHeads(blobs, links, 4096);
      return String((await targets).get(id) ?? '');
    },
  };
}

/** Gives a function to call with each path of a listing, which refuses the listing once it is too large. */
export function listingCounter(source: string): (path: string) => void {
  let entries = 0;
  let bytes = 0;
  return (path) => {
    bytes += path.length;
    checkLimit('sourceEntries', ++entries, source);
    checkLimit('sourcePathBytes', bytes, source);
  };
}

/** The first `length` bytes of each blob. */
export async function readHeads(blobs: Blobs, ids: readonly string[], length: number): Promise<Map<string, Buffer>> {
  const heads = new Map<string, Buffer>();
  await blobs.read([...new Set(ids)], async ({ id, content }) => {
    heads.set(id, await readHead(content, length));
  });
  return heads;
}

export async function readHead(content: Content, length = Number.POSITIVE_INFINITY): Promise<Buffer> {
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of content) {
    chunks.push(chunk);
    size += chunk.length;
    if (size >= length) break;
  }
  return Buffer.concat(chunks, Math.min(size, length));
}

export function joinPath(folder: string, name: string): string {
  return folder && folder !== '.' ? `${folder}/${name}` : name;
}

/** Whether `path` is `folder` or lies below it. */
export function contains(folder: string, path: string): boolean {
  return folder === '' || `${path}/`.startsWith(`${folder}/`);
}
