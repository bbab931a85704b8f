import { posix } from 'node:path';
import type { Digest, PrefixedDigest } from '../../cache/digest.ts';
import { prefixed } from '../../cache/digest.ts';
import { SkillmountError } from '../../support/error.ts';
import { identityOf } from '../source/grammar.ts';

/** One item of the manifest. */
export interface ManifestEntry {
  source: string;
  ref?: string;
  path?: string;
  /** The skills' own names. Left out by hand, it means all of them. */
  select?: string[];
  /** Pairs of a skill's own name and the name that it is placed under. */
  rename: [string, string][];
}

/** One skill of an entry: its own name, and the name that it is placed under. */
export interface Selected {
  own: string;
  name: string;
}

/** One skill of the lock. */
export interface Pin {
  name: string;
  source: string;
  ref?: string;
  commit?: string;
  path: string;
  renamedFrom?: string;
  digest: Digest;
}

export interface Project {
  /** Where the two files are, from the repository's root. */
  folder: string;
  agents?: string[];
  entries: ManifestEntry[];
  pins: Pin[];
}

/** A pin as results show it. */
export interface PinnedSkill {
  name: string;
  source: string;
  /** Null for a folder, which is pinned by its digest alone. */
  ref: string | null;
  commit: string | null;
  path: string;
  renamedFrom?: string;
  digest: PrefixedDigest;
}

export const MANIFEST = '.skillmount.yaml';
export const LOCK = '.skillmount.lock.yaml';
export const FOLDERS = ['.', '.config', '.meta'];

/** The two files as they were found. */
export interface ProjectFiles {
  folder: string;
  manifest?: Buffer;
  lock?: Buffer;
}

/** Picks the first folder with a manifest, else the first with a lock. */
export function locateProject(read: (path: string) => Buffer | undefined): ProjectFiles | undefined {
  const all = FOLDERS.map((folder) => ({
    folder,
    manifest: read(posix.join(folder, MANIFEST)),
    lock: read(posix.join(folder, LOCK)),
  }));
  return all.find(({ manifest }) => manifest) ?? all.find(({ lock }) => lock);
}

export function showPin({ name, source, ref, commit, path, renamedFrom, digest }: Pin): PinnedSkill {
  return {
    name,
    source,
    ref: ref ?? null,
    commit: commit ?? null,
    path,
    ...(renamedFrom && { renamedFrom }),
    digest: prefixed(digest),
  };
}

export function ownName(pin: Pick<Pin, 'name' | 'renamedFrom'>): string {
  return pin.renamedFrom ?? pin.name;
}

export function placedName(entry: ManifestEntry, own: string): string {
  return entry.rename.find(([from]) => from === own)?.[1] ?? own;
}

export function sameSource(a: { source: string }, b: { source: string }): boolean {
  return a.source === b.source || identityOf(a.source) === identityOf(b.source);
}

/** The skills that an entry stands for. Without `select`, those that the lock has from its source. */
export function selectionOf(project: Project, entry: ManifestEntry): Selected[] {
  const owns =
    entry.select ??
    unselectedPins(project)
      .filter((pin) => sameSource(pin, entry))
      .map(ownName);
  return owns.map((own) => ({ own, name: placedName(entry, own) }));
}

function unselectedPins({ entries, pins }: Project): Pin[] {
  const selected = new Set(entries.flatMap((entry) => entry.select?.map((own) => placedName(entry, own)) ?? []));
  return pins.filter(({ name }) => !selected.has(name));
}

export interface Disagreement {
  name?: string;
  message: string;
}

/** Where manifest and lock differ in source, ref, selection or renames. It needs no network. */
export function disagreements(project: Project): Disagreement[] {
  const found: Disagreement[] = [];
  const unclaimed = new Map(project.pins.map((pin) => [pin.name, pin]));
  const claimed = new Set<string>();
  for (const entry of project.entries) {
    const selection = selectionOf(project, entry);
    if (!entry.select && selection.length === 0)
      found.push({ message: `${entry.source} is in the manifest but not in the lock` });
    for (const { own, name } of selection) {
      const problem = claimed.has(name)
        ? 'is selected twice in the manifest'
        : mismatch(entry, own, unclaimed.get(name));
      if (problem) found.push({ name, message: `${name} ${problem}` });
      claimed.add(name);
      unclaimed.delete(name);
    }
  }
  return [
    ...found,
    ...[...unclaimed.keys()].map((name) => ({ name, message: `${name} is in the lock but not in the manifest` })),
  ];
}

export function mismatch(entry: ManifestEntry, own: string, pin: Pin | undefined): string | undefined {
  if (!pin) return 'is in the manifest but not in the lock';
  if (!sameSource(entry, pin)) return `comes from ${entry.source} in the manifest but from ${pin.source} in the lock`;
  if (entry.ref && entry.ref !== pin.ref)
    return `follows ${entry.ref} in the manifest but ${pin.ref ?? 'no ref'} in the lock`;
  return ownName(pin) === own ? undefined : `stands for ${own} in the manifest but for ${ownName(pin)} in the lock`;
}

/** Refuses a project whose files disagree. `where` says which copy was read. */
export function checkAgreement(project: Project, where: string): void {
  const found = disagreements(project);
  if (found.length === 0) return;
  const names =
    found.length <= 5 && found.every(({ name }) => name) ? found.map(({ name }) => ` ${name}`).join('') : '';
  const listed = found.slice(0, 5).map(({ message }) => message);
  throw new SkillmountError(
    'out-of-date',
    `manifest and lock disagree ${where}: ${listed.join('; ')}`,
    `run skillmount update${names}, and commit both files`,
  );
}
