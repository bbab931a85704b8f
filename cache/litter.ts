// Finder, Explorer and Dolphin leave files in the folders that they show, and so does macOS on a foreign file system.
import { basename } from 'node:path';
import { lstatIfExists } from '../support/files.ts';

const LITTER = /^(\.DS_Store|\._.*|\.localized|Icon\r|(eh)?thumbs\.db|desktop\.ini|\.directory)$/i;

export function hasLitterName(path: string): boolean {
  return LITTER.test(basename(path));
}

/** A folder or a link is never litter, whatever its name. */
export function isLitter(path: string): boolean {
  return hasLitterName(path) && (lstatIfExists(path)?.isFile() ?? true);
}
