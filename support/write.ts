// Writing where somebody else may have written first. A branch or an agent can leave a link at any name in a worktree
// or a git folder, so nothing here follows one, and no file that was already there is opened for writing.
import {
  chmodSync,
  closeSync,
  fchmodSync,
  fsyncSync,
  mkdirSync,
  openSync,
  renameSync,
  statSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs';
import { dirname, join } from 'node:path';
import { ignoring, SkillmountError } from './error.ts';
import { listIfExists, lstatIfExists, readIfExists, unlinkIfExists } from './files.ts';
import { isAbandoned, ownedName } from './owner.ts';
import { isWindows } from './platform.ts';

/** Starts the name of a file or link that waits, beside its place, to be renamed in. */
export const TEMPORARY = '.skillmount-tmp.';

export interface WriteOptions {
  /** Default: the mode of the file that is replaced. A new file is as open as its folder, whatever the umask. */
  mode?: number;
  /** Flush the file to disk, so that it survives a power cut. This is for data that cannot be worked out again. */
  flush?: boolean;
}

/** Gives `file` this content by one rename, so that no reader sees half. Leaves it alone if it has it already. */
export function replaceFile(file: string, content: string | Buffer, options: WriteOptions = {}): void {
  const stats = lstatIfExists(file);
  const before = stats?.isFile() ? stats.mode & 0o777 : undefined;
  const mode = options.mode ?? before ?? modeWithin(dirname(file));
  if ((mode === before || isWindows) && readIfExists(file)?.equals(Buffer.from(content))) return;
  withTemporary(file, (temporary) => {
    createFile(temporary, content, { ...options, mode });
    renameSync(temporary, file);
  });
}

/** The mode that makes a new file as open as its folder. Under a strict umask, git would fail for other users. */
export function modeWithin(folder: string): number {
  return statSync(folder).mode & 0o664;
}

/** Makes a new file. Fails with EEXIST if anything has its name, even a dangling link. */
export function createFile(file: string, content: string | Buffer, { mode, flush }: WriteOptions = {}): void {
  const fd = openSync(file, 'wx', mode);
  try {
    if (mode !== undefined) fchmodSync(fd, mode);
    writeFileSync(fd, content);
    if (flush) fsyncSync(fd);
  } finally {
    closeSync(fd);
  }
}

/** Makes `path` a link to the folder `target`. A link that is there already is replaced by one rename. */
export function replaceLink(path: string, target: string): void {
  withTemporary(path, (temporary) => {
    // A junction needs no privilege on Windows. Other systems ignore the type.
    symlinkSync(target, temporary, 'junction');
    // Windows cannot rename over a junction, so there the link is absent for a moment.
    if (isWindows) unlinkIfExists(path);
    renameSync(temporary, path);
  });
}

/** Runs `action` with a name beside `path` that nobody could have known, and removes whatever is left under it. */
export function withTemporary<T>(path: string, action: (temporary: string) => T): T {
  const temporary = join(dirname(path), TEMPORARY + ownedName());
  try {
    return action(temporary);
  } finally {
    unlinkIfExists(temporary);
  }
}

/** Removes the temporary files that killed processes left in `folder`. */
export function clearTemporaries(folder: string): void {
  for (const name of listIfExists(folder)) {
    if (name.startsWith(TEMPORARY) && isAbandoned(join(folder, name))) unlinkIfExists(join(folder, name));
  }
}

/** Makes `folder` and its parents, each as open as the one above, so that a repository that users share stays shared. */
export function makeRealFolder(folder: string): void {
  if (!lstatIfExists(folder)) {
    if (!lstatIfExists(dirname(folder))) makeRealFolder(dirname(folder));
    ignoring(['EEXIST'], () => {
      mkdirSync(folder);
      chmodSync(folder, statSync(dirname(folder)).mode & 0o2775);
    });
  }
  if (lstatIfExists(folder)?.isDirectory()) return;
  throw new SkillmountError(
    'conflict',
    `${folder} is a link or a file, where skillmount needs a folder`,
    'remove it, then run the command again',
  );
}
