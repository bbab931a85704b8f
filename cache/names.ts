import { SkillmountError } from '../support/error.ts';
import { checkLimit } from '../support/limits.ts';

export const NAME = /^[a-z0-9_][a-z0-9._-]{0,127}$/;
export const NAME_RULE = 'lower-case letters, digits, ".", "_" and "-", up to 128, not starting with "." or "-"';

/** `.git` as any file system might take it: NTFS drops trailing dots and has short names, HFS+ ignores some characters. */
const GIT_FOLDER = /^(\.git|git~1)[. ]*(:.*)?$/;
const IGNORABLE = /[\u200c-\u200f\u202a-\u202e\u206a-\u206f\ufeff]/g;

/** Refuses the paths of a skill unless every one can be stored, under that very name, on every platform. */
export function checkPaths(paths: readonly string[], skill: string): void {
  checkLimit('skillFiles', paths.length, skill);
  const refuse = (path: string, cause: string) =>
    new SkillmountError(
      'invalid-skill',
      `${skill} holds ${path}, which ${cause}`,
      'rename it in the source, or leave that skill out',
    );
  const seen = new Map<string, string>();
  for (const path of paths) {
    const segments = path.split('/');
    checkLimit('pathSegments', segments.length, `${skill}/${path}`);
    if (/[\p{Cc}\\]/u.test(path)) throw refuse(path, 'has a backslash or a control character');
    if (path.includes('\ufffd')) throw refuse(path, 'is not UTF-8');
    let key = '';
    let prefix = '';
    for (const [depth, segment] of segments.entries()) {
      const folded = segment.normalize('NFC').toLowerCase();
      if (/^\.{0,2}$/.test(segment) || GIT_FOLDER.test(folded.replace(IGNORABLE, ''))) {
        throw refuse(path, `has the part "${segment}"`);
      }
      if (Buffer.byteLength(segment) > 255) throw refuse(path, 'has a part longer than 255 bytes');
      const isFile = depth === segments.length - 1;
      key += `/${folded}`;
      prefix += isFile ? segment : `${segment}/`;
      const other = seen.get(key);
      if (other !== undefined && (isFile || other !== prefix)) {
        throw refuse(path, `is the same as ${other} where case is ignored`);
      }
      seen.set(key, prefix);
    }
  }
}
