// Finder, Explorer and Dolphin leave files in the folders that they show, and so does macOS on a foreign file system.
import { basename } from 'node:path';
import { lstatIfExists } from '../support/files.ts';

const LITTER = /(^|[\\/])(\.DS_Store|\._[^\\/]*|\.localized|Icon\r|(eh)?thumbs\.db|desktop\.ini|\.directory)$/i;

export function hasLitterName(path: string): boolean {
  return LITTER.test(path);
}

/** A folder or a link is never litter, whatever its name. */
export function isLitter(path: string): boolean {
  return hasLitterName(path) && (lstatIfExists(path)?.isFile() ?? true);
}

/** Root can write in a read-only folder, so its Python saves bytecode there. The digits end a half-written file's name. */
export function isBytecode(path: string): boolean {
  return /(^|\/)__pycache__\/[^/]+\.pyc(\.\d+)?$/.test(path);
}

export function isBytecodeFolder(path: string): boolean {
  return basename(path) === '__pycache__';
}
