import { lstatSync, readdirSync, readlinkSync } from 'node:fs';
import { join } from 'node:path';
import { readChunks, slashed } from '../../support/files.ts';
import { pause } from '../../support/pause.ts';
import { type Blobs, FOLDER, joinPath, type Tree, type TreeEntry } from './tree.ts';

/** What tools leave in a folder, and no author means to ship. */
export const LITTER = new Set(['.git', 'node_modules', '__pycache__', '.DS_Store']);

/** A plain folder as a tree. Links are reported, never followed, so nothing outside it is read. An id is a path. */
export function folderTree(root: string): Tree {
  const listings = new Map<string, Map<string, TreeEntry>>();

  function readFolder(folder: string): Map<string, TreeEntry> {
    const entries = new Map<string, TreeEntry>();
    for (const entry of readdirSync(join(root, folder), { withFileTypes: true })) {
      const id = joinPath(folder, entry.name);
      if (LITTER.has(entry.name)) continue;
      if (entry.isDirectory()) entries.set(entry.name, FOLDER);
      if (entry.isSymbolicLink()) entries.set(entry.name, { kind: 'link', id });
      if (entry.isFile()) {
        const { mode } = lstatSync(join(root, id));
        entries.set(entry.name, { kind: mode & 0o100 ? 'executable' : 'file', id });
      }
    }
    listings.set(folder, entries);
    return entries;
  }

  return {
    list: (folder) => listings.get(folder) ?? readFolder(folder),
    linkTarget: async (id) => slashed(readlinkSync(join(root, id))),
    ...fileBlobs((id) => join(root, id)),
  };
}

/** Blobs that are files on this machine. */
export function fileBlobs(fileOf: (id: string) => string): Blobs {
  return {
    async read(ids, visit) {
      for (const id of ids) {
        await pause();
        await visit({ id, size: lstatSync(fileOf(id)).size, content: readChunks(fileOf(id)) });
      }
    },
  };
}
