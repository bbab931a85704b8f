// What `diff` and `update` print about changed pins. Here for a terminal, and in markdown.ts for a pull request.
import type { PinnedSkill, SkillChange } from '../library/index.ts';
import { count } from '../library/plumbing.ts';
import { revealed, short, summary } from './output.ts';

/** Marks a name or value that comes from a skill or a lock, in the way that the output's format needs. */
type Quote = (text: string) => string;

const MOST_LISTED = 5;
const LONGEST_VALUE = 300;

export function describeChanges(changes: readonly SkillChange[]): string[] {
  const { listed, rest } = foldUnchanged(changes);
  const lines = [
    ...listed.flatMap((change) => [
      describePin(change, String),
      ...(change.files ?? []).map(
        (file) => `  ${file.change.padEnd(8)}  ${file.path}${file.newExecutable ? '  (new executable)' : ''}`,
      ),
    ]),
    ...rest,
  ];
  const text = changes.flatMap(diffLines);
  const paragraphs = [highlights(changes, String).map(revealed), lines.map(revealed), text];
  return paragraphs.flatMap((paragraph) => (paragraph.length > 0 ? ['', ...paragraph] : [])).slice(1);
}

/** What a reviewer must not miss. Lines are grouped by kind, so that a rare kind is not lost among the others. */
export function highlights(changes: readonly SkillChange[], quote: Quote): string[] {
  const value = (text: string | null) => (text === null ? 'none' : quote(summary(text, LONGEST_VALUE)));
  const origin = ({ source, plugin }: PinnedSkill) =>
    plugin?.source ? `${quote(plugin.source)}, listed by ${quote(source)}` : quote(source);
  const kinds: ((change: SkillChange) => string | string[])[] = [
    ({ name, missing }) => (missing !== 'new' ? [] : `Not shown: ${quote(name)}, whose content was not fetched`),
    ({ name, from, to }) =>
      from && to && (from.source !== to.source || from.plugin?.source !== to.plugin?.source)
        ? `Source changed: ${quote(name)}, from ${origin(from)} to ${origin(to)}`
        : [],
    // A skill that gives its name to a plugin counts as an added plugin too.
    ({ name, from, to }) => (to?.plugin && !from?.plugin ? `Added plugin: ${quote(name)}, from ${origin(to)}` : []),
    ({ name, runs = [] }) => runs.map((run) => `Plugin ${quote(name)} runs the ${value(run)}`),
    ({ name, from, to }) => (to && !to.plugin && !from ? `Added: ${quote(name)}, from ${origin(to)}` : []),
    ({ name, from, to }) => (to ? [] : `Removed${from?.plugin ? ' plugin' : ''}: ${quote(name)}`),
    ({ name, permissions }) =>
      permissions.map(
        ({ path, key, from, to }) => `${key} in ${quote(`${name}/${path}`)}: ${value(from)} -> ${value(to)}`,
      ),
    ({ name, files }) =>
      (files ?? []).flatMap(({ path, newExecutable }) =>
        newExecutable ? `New executable: ${quote(`${name}/${path}`)}` : [],
      ),
  ];
  return kinds.flatMap((kind) => changes.flatMap(kind));
}

/** A line for each of hundreds of unchanged skills would bury the changes that need a review, so they are counted. */
export function foldUnchanged(changes: readonly SkillChange[]): { listed: SkillChange[]; rest: string[] } {
  const isUnchanged = ({ from, to }: SkillChange) =>
    from && to && (['digest', 'source', 'path', 'renamedFrom'] as const).every((key) => from[key] === to[key]);
  const listed = changes.filter((change) => !isUnchanged(change));
  const folded = changes.length - listed.length;
  return folded > MOST_LISTED
    ? { listed, rest: [`${count(folded, 'pin')} move to a new commit with the same content`] }
    : { listed: [...changes], rest: [] };
}

export function describePin({ name, from, to, files, missing }: SkillChange, quote: Quote): string {
  if (!to) return `${quote(name)}: removed`;
  const version = ({ tag, commit, digest }: PinnedSkill) => quote(tag ?? short(commit ?? digest));
  const notes = [
    from?.ref && to.ref && from.ref !== to.ref && `follows ${quote(to.ref)} in place of ${quote(from.ref)}`,
    from && from.path !== to.path && `moved from ${quote(from.path)} to ${quote(to.path)}`,
    from && from.renamedFrom !== to.renamedFrom && `now called ${quote(to.renamedFrom ?? name)} upstream`,
    to.patch ? 'patched' : from?.patch && 'no longer patched',
    files?.length === 0 && 'same content',
    missing && `the ${missing} content cannot be had`,
  ];
  return [`${quote(name)}: ${from ? version(from) : 'new'} -> ${version(to)}`, ...notes.filter(Boolean)].join(', ');
}

export function diffLines({ diff }: SkillChange): string[] {
  return diff?.split(/\r?\n/).slice(0, -1).map(revealed) ?? [];
}
