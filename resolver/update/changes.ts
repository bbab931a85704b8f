import { isUtf8 } from 'node:buffer';
import { createTwoFilesPatch, FILE_HEADERS_ONLY } from 'diff';
import type { FileEntry } from '../../cache/digest.ts';
import { type Cache, cacheOf, pathOf, readSkillIndex } from '../../cache/layout.ts';
import { readVerified } from '../../cache/read.ts';
import type { Context } from '../../support/context.ts';
import { SkillmountError } from '../../support/error.ts';
import { compare } from '../../support/text.ts';
import { fetchFromSources } from '../fetch/sources.ts';
import { type Pin, type PinnedSkill, showPin } from '../project/project.ts';
import type { ProjectLocation } from '../repository.ts';

export interface FileChange {
  path: string;
  change: 'added' | 'removed' | 'modified';
  /** It is executable now, and was not before. */
  newExecutable: boolean;
}

export interface SkillChange {
  name: string;
  /** Null for a skill that enters the lock. */
  from: PinnedSkill | null;
  /** Null for a skill that leaves it. */
  to: PinnedSkill | null;
  /** Empty where only the commit moves. Null if the old content can no longer be had. */
  files: FileChange[] | null;
  /** A unified diff, in a dry run. */
  diff?: string;
}

const LARGEST_DIFF = 1 << 20;

/** How one list of pins differs from another, down to the files. */
export async function describeChanges(
  context: Context,
  location: ProjectLocation,
  before: Pin[],
  after: Pin[],
  withDiff: boolean,
): Promise<SkillChange[]> {
  const cache = cacheOf(context.home);
  const [old, now] = [before, after].map((pins) => new Map(pins.map((pin) => [pin.name, pin])));
  const moves = [...new Set([...before, ...after].map(({ name }) => name))]
    .sort(compare)
    .map((name) => ({ name, from: old?.get(name), to: now?.get(name) }))
    .filter(({ from, to }) => JSON.stringify(from && showPin(from)) !== JSON.stringify(to && showPin(to)));

  const replaced = moves.flatMap(({ from, to }) => (from && to && from.digest !== to.digest ? from : []));
  await fetchFromSources(context, location, replaced).catch((error) => {
    if (!(error instanceof SkillmountError)) throw error;
  });

  return moves.map(({ name, from, to }) => {
    const pairs = to && from?.digest !== to.digest ? pairFiles(cache, from, to) : [];
    const diff = withDiff && pairs?.map((pair) => diffOf(name, pair)).join('');
    return {
      name,
      from: from ? showPin(from) : null,
      to: to ? showPin(to) : null,
      files: pairs?.map(summarise) ?? null,
      ...(diff && { diff }),
    };
  });
}

type Version = FileEntry & { folder: string };

interface FilePair {
  path: string;
  old?: Version;
  now?: Version;
}

function pairFiles(cache: Cache, from: Pin | undefined, to: Pin): FilePair[] | undefined {
  const pairs = new Map<string, FilePair>();
  for (const [side, pin] of [
    ['old', from],
    ['now', to],
  ] as const) {
    if (!pin) continue;
    const files = readSkillIndex(cache, pin.digest);
    if (!files) return undefined;
    const folder = pathOf(cache, 'skills', pin.digest);
    for (const file of files)
      pairs.set(file.path, { ...pairs.get(file.path), path: file.path, [side]: { ...file, folder } });
  }
  return [...pairs.values()]
    .filter(({ old, now }) => old?.hash !== now?.hash || old?.executable !== now?.executable)
    .sort((a, b) => compare(a.path, b.path));
}

function summarise({ path, old, now }: FilePair): FileChange {
  return {
    path,
    change: !old ? 'added' : now ? 'modified' : 'removed',
    newExecutable: Boolean(now?.executable && !old?.executable),
  };
}

function diffOf(name: string, { path, old, now }: FilePair): string {
  if (old?.hash === now?.hash) return '';
  const textOf = (file: Version | undefined) => {
    const bytes =
      file && file.size > LARGEST_DIFF ? undefined : Buffer.concat(file ? [...readVerified(file.folder, file)] : []);
    return bytes && isUtf8(bytes) && !bytes.includes(0) ? bytes.toString() : undefined;
  };
  const [a, b] = [textOf(old), textOf(now)];
  const [left, right] = [old ? `a/${name}/${path}` : '/dev/null', now ? `b/${name}/${path}` : '/dev/null'];
  const options = { headerOptions: FILE_HEADERS_ONLY, maxEditLength: 10_000 };
  const patch =
    a !== undefined && b !== undefined && createTwoFilesPatch(left, right, a, b, undefined, undefined, options);
  return patch || `Files ${left} and ${right} differ (binary, or too large to show)\n`;
}
