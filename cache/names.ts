import { SkillmountError } from '../support/error.ts';
import { checkLimit } from '../support/limits.ts';

export const NAME = /^[a-z0-9_][a-z0-9._-]{0,127}$/;
export const NAME_RULE = 'lower-case letters, digits, ".", "_" and "-", up to 128, not starting with "." or "-"';

/** `.git` as any file system might take it: NTFS drops trailing dots and has short names, HFS+ ignores some characters. */
const GIT_FOLDER = /^(\.git|git~1)[. ]*(:.*)?$/i;
const IGNORABLE = /[\u200c-\u200f\u202a-\u202e\u206a-\u206f\ufeff]/g;

const PLAIN = /^\w[\w.-]{0,254}$/;
const ASCII = /^[ -~]*$/;

/** Refuses the paths of a skill unless every one can be stored, under that very name, on every platform. */
export function checkPaths(paths: readonly string[], skill: string): void {
  checkLimit('skillFiles', paths.length, skill);
  const refuse = (path: string, cause: string) =>
    new SkillmountError(
      'invalid-skill',
      `${skill} holds ${path}, which ${cause}`,
      'rename it in the source, or leave that skill out',
    );
  /** The spelling of each file and folder seen, by its name with case ignored. A folder's spelling ends in a slash. */
  const spellings = new Map<string, string>();
  const folders = new Set<string>();
  for (const path of paths) {
    // Nearly every path is a plain name in a folder that has been checked, and then it can only clash by case.
    const slash = path.lastIndexOf('/') + 1;
    if ((slash === 0 || folders.has(path.slice(0, slash))) && PLAIN.test(path.slice(slash)) && ASCII.test(path)) {
      const key = path.toLowerCase();
      if (!spellings.has(key)) {
        spellings.set(key, path);
        continue;
      }
    }
    checkLimit('pathSegments', path.split('/').length, `${skill}/${path}`);
    if (/[\p{Cc}\\]/u.test(path)) throw refuse(path, 'has a backslash or a control character');
    if (path.endsWith('/')) throw refuse(path, 'has the part ""');
    if (path.includes('\ufffd')) throw refuse(path, 'is not UTF-8');
    // This checks the file and then each folder above it, until it meets a folder that was checked before.
    for (let entry = path, spelt = path; !folders.has(spelt); spelt = `${entry}/`) {
      const cut = entry.lastIndexOf('/');
      const segment = entry.slice(cut + 1);
      if (/^\.{0,2}$/.test(segment) || GIT_FOLDER.test(segment.replace(IGNORABLE, '')))
        throw refuse(path, `has the part "${segment}"`);
      if (Buffer.byteLength(segment) > 255) throw refuse(path, 'has a part longer than 255 bytes');
      const key = entry.normalize('NFC').toLowerCase();
      const other = spellings.get(key);
      if (other !== undefined) throw refuse(path, `is the same as ${other} where case is ignored`);
      spellings.set(key, spelt);
      if (spelt !== path) folders.add(spelt);
      if (cut < 0) break;
      entry = entry.slice(0, cut);
    }
  }
}
