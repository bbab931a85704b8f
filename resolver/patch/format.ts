// A patch file is a diff in git's layout. It must survive a checkout with CRLF and tools that trim lines, so a carriage
// return is written as ␍, and ␊ follows a space or tab that ends a line. A binary file is stored whole, in base64.
import { isUtf8 } from 'node:buffer';
import { applyPatch as applyHunks, FILE_HEADERS_ONLY, formatPatch as formatHunks, structuredPatch } from 'diff';
import { SkillmountError } from '../../support/error.ts';
import { changedPaths, type File, type Files } from './files.ts';

const RETURN = '␍';
const END = '␊';
const BINARY = 'Binary file, whole, in base64:';
const EMPTY = Buffer.alloc(0);

/** Empty if nothing differs. */
export function formatPatch(before: Files, after: Files): string {
  return changedPaths(before, after)
    .map((path) => {
      const [old, now] = [before.get(path), after.get(path)];
      const header = `diff --git a/${path} b/${path}${path.endsWith(' ') ? END : ''}\n`;
      return trimmed(header + modeLines(old, now) + contentLines(path, old, now));
    })
    .join('');
}

/** A patch without what a checkout or an editor may add or take away. */
export function trimmed(patch: string): string {
  return patch.replace(/(?<![ \t\r])[ \t\r]+(?=\n|$)/g, '').replace(/(?<!\n)\n*$/, '\n');
}

function modeLines(old: File | undefined, now: File | undefined): string {
  const [from, to] = [old, now].map((file) => (file?.executable ? 100755 : 100644));
  if (!old) return `new file mode ${to}\n`;
  if (!now) return `deleted file mode ${from}\n`;
  return from === to ? '' : `old mode ${from}\nnew mode ${to}\n`;
}

function contentLines(path: string, old: File | undefined, now: File | undefined): string {
  const [a, b] = [old?.bytes ?? EMPTY, now?.bytes ?? EMPTY];
  if (a.equals(b)) return '';
  const [left, right] = [old ? `a/${path}` : '/dev/null', now ? `b/${path}` : '/dev/null'];
  const diff =
    [a, b].every((bytes) => isText(bytes) && !bytes.includes(RETURN) && !bytes.includes(END)) &&
    structuredPatch(left, right, asText(a), asText(b), undefined, undefined, { maxEditLength: 10_000 });
  // Blank lines at the end of the file would be trimmed, so no hunk ends with one.
  for (const hunk of diff ? diff.hunks : []) {
    for (; hunk.lines.at(-1) === ' '; hunk.lines.pop()) {
      hunk.oldLines--;
      hunk.newLines--;
    }
  }
  const hunks = diff && formatHunks(diff, FILE_HEADERS_ONLY);
  return hunks || (now ? `${BINARY}\n${b.toString('base64').replace(/.{1,76}/g, '$&\n')}` : '');
}

export function isText(bytes: Buffer): boolean {
  return isUtf8(bytes) && !bytes.includes(0);
}

function asText(bytes: Buffer): string {
  return bytes
    .toString()
    .replaceAll('\r', RETURN)
    .replace(/[ \t](?=\n|$)/g, `$&${END}`);
}

/** `label` names the patch in messages. The paths of the result are checked when it is written. */
export function applyPatch(before: Files, patch: string, label: string): Files {
  const refuse = (cause: string) =>
    new SkillmountError(
      'invalid-file',
      `${label} ${cause}`,
      'restore it with git, or drop it: skillmount patch <name> --drop',
    );
  const after = new Map(before);
  // No line within a section can start so, since each has a prefix or is base64.
  for (const section of patch ? patch.split(/(?<=\n)(?=diff --git )/) : []) {
    const [, path, modes = '', content = ''] =
      /^diff --git a\/([^\n]+) b\/\1␊?\n((?:(?:new file|deleted file|old|new) mode \d+\n)*)(.*)$/s.exec(section) ?? [];
    if (path === undefined) throw refuse('is not a patch that skillmount wrote');
    if (modes.startsWith('deleted')) {
      after.delete(path);
      continue;
    }
    const old = modes.startsWith('new file') ? { bytes: EMPTY, executable: false } : before.get(path);
    const bytes = old && patchContent(old.bytes, content);
    if (!old || !bytes) throw refuse(`does not apply to ${path}`);
    after.set(path, { bytes, executable: modes ? modes.endsWith('755\n') : old.executable });
  }
  return after;
}

function patchContent(old: Buffer, content: string): Buffer | undefined {
  if (!content) return old;
  if (content.startsWith(BINARY)) return Buffer.from(content.slice(BINARY.length), 'base64');
  const start = content.indexOf('\n@@ ');
  try {
    const text = start >= 0 && applyHunks(asText(old), content.slice(start + 1), { autoConvertLineEndings: false });
    return text === false ? undefined : Buffer.from(text.replaceAll(RETURN, '\r').replaceAll(END, ''));
  } catch {
    // The library throws a plain Error for a malformed hunk.
    return undefined;
  }
}
