// What skillmount adds to Claude Code's settings, and how it knows those entries again.

import { slashed } from '../../support/files.ts';
import { isWindows } from '../../support/platform.ts';
import type { Access } from '../records/format.ts';

/** Items for the lists in the settings, by section and then by key. */
export type Entries = Record<string, Record<string, unknown[]>>;

/** `clear` and `compact` are left out, because they happen within a running session. */
const STARTS = 'startup|resume|fork';

export function entriesFor({ folders, writable, linked, hook }: Access): Entries {
  const additionalDirectories = writable ? [...folders, writable] : folders;
  return {
    permissions: {
      additionalDirectories,
      // An additional directory may be edited too, so each of the set's comes with a rule against that.
      deny: folders.map((folder) => rule('Edit', folder)),
      // After EnterWorktree the link lies outside the session's folder, and both its ends need a rule.
      ...(linked && { allow: [linked, ...additionalDirectories].map((folder) => rule('Read', folder)) }),
    },
    ...(hook && { hooks: { SessionStart: [{ matcher: STARTS, hooks: [{ type: 'command', command: hook }] }] } }),
  };
}

/**
 * The items in `text` that are ours, as strings: those of `known`, and those of any other placement. Tools that make
 * worktrees often copy the settings, and with them another worktree's entries. A hook is named by its command.
 */
export function findOurs(text: string, known: readonly Access[]): Set<string> {
  const strings = (text.match(/"(?:[^"\\\n]|\\["\\/bfnrt]|\\u[0-9a-f]{4})*"/g) ?? []).map(unquote);
  const sets = strings.filter((item) => /[/\\]sets[/\\][0-9a-f]{64}$/.test(item));
  const folders = sets.filter((folder) => strings.includes(rule('Edit', folder)));
  const copied = folders.length === 0 ? [] : strings.filter((item) => COPIED.test(item));
  const granted = [...known, { folders, linked: folders[0] }].map((access) => entriesFor(access).permissions ?? {});
  const hooks = strings.filter((item) => /^\[ -n "\$CLAUDECODE" \].* hook session /s.test(item));
  return new Set([...(granted.flatMap(Object.values).flat() as string[]), ...copied, ...hooks]);
}

const COPIED = /^Read\(\/\/.*\/\.claude\/skills\/\*\*\)$|[/\\]skillmount-writable(-[^/\\]+)?(\/\*\*\))?$/;

/** JSON's grammar has no raw control characters, but the lenient parser of the settings may let one pass. */
function unquote(quoted: string): string {
  return JSON.parse(quoted.replace(/\p{Cc}/gu, ' '));
}

/** In a rule, a path is a glob, an absolute one starts with `//`, and `C:\x` is written `//c/x`. */
function rule(tool: string, folder: string): string {
  const path = isWindows ? slashed(folder).replace(/^(\w):/, (_, drive: string) => `/${drive.toLowerCase()}`) : folder;
  return `${tool}(/${path.replace(/[*?[\]\\]/g, '\\$&')}/**)`;
}
