// How two cached skills, or two sets, differ. Every byte is checked against its index as it is read.
import { isUtf8 } from 'node:buffer';
import { createTwoFilesPatch, FILE_HEADERS_ONLY } from 'diff';
import { ignoring } from '../support/error.ts';
import { compare } from '../support/text.ts';
import type { Digest, FileEntry, SetEntry } from './digest.ts';
import { type CacheView, pathOf, readSkillIndex } from './layout.ts';
import { type PermissionChange, permissionChanges } from './permissions.ts';
import { readWhole } from './read.ts';

export interface FileChange {
  path: string;
  change: 'added' | 'removed' | 'modified';
  /** It is executable now, and was not before. */
  newExecutable: boolean;
}

export interface Comparison {
  files: FileChange[];
  permissions: PermissionChange[];
  /** A unified diff. It is raw text from the skill: whoever shows it must escape it. */
  diff: string;
}

/** One name in two sets. `from` is absent for a skill that was added, and `to` for one that was removed. */
export interface SkillPair<T = SetEntry> {
  name: string;
  from?: T;
  to?: T;
}

type CachedFile = FileEntry & { folder: string };

const LARGEST_DIFF = 1 << 20;
/** One stray byte must not pass instructions or a script off as binary, and so hide them from review. */
const SURELY_TEXT = /\.(mdx?|txt|json|ya?ml|py|sh|[cm]?[jt]s)$/i;

export function pairSkills<T extends SetEntry>(before: readonly T[], after: readonly T[]): SkillPair<T>[] {
  return pairBy(before, after, ({ name }) => name).map(([name, from, to]) => ({ name, from, to }));
}

/** Gives nothing if the cache lacks one side, or it is damaged. */
export function compareSkills(view: CacheView, { name, from, to }: SkillPair): Comparison | undefined {
  const [before, after] = [filesOf(view, from?.digest), filesOf(view, to?.digest)];
  if (!before || !after) return undefined;
  const comparison: Comparison = { files: [], permissions: [], diff: '' };
  return ignoring(['integrity'], () => {
    for (const [path, old, now] of pairBy(before, after, ({ path }) => path)) {
      if (old?.hash === now?.hash && old?.executable === now?.executable) continue;
      const change = !old ? 'added' : now ? 'modified' : 'removed';
      comparison.files.push({ path, change, newExecutable: Boolean(now?.executable && !old?.executable) });
      if (old?.hash === now?.hash) continue;
      comparison.permissions.push(
        ...permissionChanges(path, () => [old, now].map((file) => file && readWhole(file.folder, file))),
      );
      comparison.diff += diffOf(`${name}/${path}`, old, now);
    }
    return comparison;
  });
}

function pairBy<T>(before: readonly T[], after: readonly T[], keyOf: (item: T) => string) {
  const byKey = (items: readonly T[]) => new Map(items.map((item) => [keyOf(item), item]));
  const [old, now] = [byKey(before), byKey(after)];
  return [...byKey([...before, ...after]).keys()]
    .sort(compare)
    .map((key) => [key, old.get(key), now.get(key)] as const);
}

function filesOf(view: CacheView, digest: Digest | undefined): CachedFile[] | undefined {
  if (!digest) return [];
  return readSkillIndex(view, digest)?.map((file) => ({ ...file, folder: pathOf(view, 'skills', digest) }));
}

function diffOf(path: string, old: CachedFile | undefined, now: CachedFile | undefined): string {
  const [left, right] = [old ? `a/${path}` : '/dev/null', now ? `b/${path}` : '/dev/null'];
  const [a, b] = [old ? textOf(old) : '', now ? textOf(now) : ''];
  const options = { headerOptions: FILE_HEADERS_ONLY, maxEditLength: 10_000 };
  const patch =
    a !== undefined && b !== undefined && createTwoFilesPatch(left, right, a, b, undefined, undefined, options);
  return patch || `Files ${left} and ${right} differ (binary, or too large to show)\n`;
}

function textOf(file: CachedFile): string | undefined {
  if (file.size > LARGEST_DIFF) return undefined;
  const bytes = readWhole(file.folder, file);
  const isScript = bytes.subarray(0, 2).toString() === '#!';
  return SURELY_TEXT.test(file.path) || isScript || (isUtf8(bytes) && !bytes.includes(0))
    ? bytes.toString()
    : undefined;
}
