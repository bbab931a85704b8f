// Ways to harm a cache, whose files and folders are read-only.
import { chmodSync, lstatSync, readdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { removeTree } from '../../support/files.ts';
import { write } from '../helpers/world.ts';

/** Rewrites a file in place, as an editor does, so every hard link to it changes. */
export function edit(file, content) {
  whileWritable(file, () => writeFileSync(file, content));
}

/** Puts a value of `write` at `path`, in place of what is there. Null removes it. */
export function replace(path, value) {
  whileWritable(dirname(path), () => {
    removeTree(path);
    write(dirname(path), { [path.slice(dirname(path).length + 1)]: value });
  });
}

/** Every regular file below a folder, by its absolute path. */
export function filesIn(folder) {
  return readdirSync(folder, { withFileTypes: true }).flatMap((entry) => {
    const path = join(folder, entry.name);
    return entry.isDirectory() ? filesIn(path) : entry.isFile() ? path : [];
  });
}

export function hex(digest) {
  return digest.replace('sha256:', '');
}

function whileWritable(path, action) {
  const { mode } = lstatSync(path);
  chmodSync(path, mode | 0o200);
  action();
  chmodSync(path, mode);
}
