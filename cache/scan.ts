import { createHash } from 'node:crypto';
import { type BigIntStats, closeSync, constants, fstatSync, lstatSync, openSync, readdirSync, readSync } from 'node:fs';
import { ignore, ignoring, UNREADABLE } from '../support/error.ts';
import type { Steps } from '../support/pause.ts';
import { type FileEntry, sha256 } from './digest.ts';

export interface Scan {
  files: (FileEntry & { mode: number })[];
  folders: { path: string; mode: number }[];
  /** Links, devices and whatever cannot be read. */
  others: string[];
}

/** Hashes by inode. Sets share files as hard links, so with this map each file is read only once. */
export type Hashed = Map<string, string>;

/** Lists and hashes all that is in a tree. */
export function* scanInSteps(root: string, hashed?: Hashed): Steps<Scan> {
  const found: Scan = { files: [], folders: [], others: [] };
  const folders = [''];
  for (const folder of folders) {
    const absolute = `${root}/${folder}`;
    found.folders.push({ path: folder, mode: (ignoring(UNREADABLE, () => lstatSync(absolute).mode) ?? 0) & 0o777 });
    for (const entry of ignoring(UNREADABLE, () => readdirSync(absolute, { withFileTypes: true })) ?? []) {
      const path = folder ? `${folder}/${entry.name}` : entry.name;
      const file = entry.isFile() && (yield* hashFile(root, path, hashed));
      if (file) found.files.push(file);
      else (entry.isDirectory() ? folders : found.others).push(path);
      yield;
    }
    yield;
  }
  return found;
}

/** Names a file across its hard links. Inode numbers can exceed 2^53, and an overlay's layers each have their own. */
export function inodeOf({ dev, ino }: BigIntStats): string {
  return `${dev}:${ino}`;
}

function* hashFile(root: string, path: string, hashed?: Hashed): Steps<Scan['files'][number] | undefined> {
  const fd = ignoring(UNREADABLE, () => openSync(`${root}/${path}`, constants.O_RDONLY | constants.O_NOFOLLOW));
  if (fd === undefined) return undefined;
  try {
    const { mode, size } = fstatSync(fd);
    const inode = hashed ? inodeOf(fstatSync(fd, { bigint: true })) : '';
    const hash = hashed?.get(inode) ?? (yield* hashContent(fd, size));
    hashed?.set(inode, hash);
    return { path, hash, executable: (mode & 0o100) !== 0, size, mode: mode & 0o777 };
  } catch (error) {
    // On a mount, a file that has gone may fail only when it is read.
    return ignore(UNREADABLE)(error);
  } finally {
    closeSync(fd);
  }
}

/** Every scan reads into this one buffer, so a chunk must be hashed before the next pause. */
const buffer = Buffer.allocUnsafeSlow(256 * 1024);

function* hashContent(fd: number, size: number): Steps<string> {
  const next = () => buffer.subarray(0, readSync(fd, buffer, 0, buffer.length, null));
  let chunk = next();
  if (chunk.length === size) return sha256(chunk);
  const running = createHash('sha256');
  for (; chunk.length > 0; chunk = next()) {
    running.update(chunk);
    yield;
  }
  return running.digest('hex');
}
