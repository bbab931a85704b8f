import { posix } from 'node:path';
import { type Digest, type PrefixedDigest, parseDigest, prefixed } from '../../cache/digest.ts';
import { SkillmountError } from '../../support/error.ts';
import { identityOf } from '../source/grammar.ts';
import type { Resolution } from '../source/spec.ts';

/** One item of the manifest. */
export interface ManifestEntry {
  source: string;
  /** The kind of source. Absent for a git repository and a folder. */
  type?: string;
  /** A branch, a tag, a commit, or a range of versions. */
  ref?: string;
  path?: string;
  /** The skills' own names. Left out by hand, it means all of them. */
  select?: string[];
  /** The plugins that are taken whole. */
  plugins?: string[];
  /** Pairs of a skill's own name and the name that it is placed under. */
  rename: [string, string][];
}

/** One skill of an entry: its own name, and the name that it is placed under. */
export interface Selected {
  own: string;
  name: string;
  /** It is listed under `plugins`, not under `select`. */
  plugin?: boolean;
}

export type { Resolution };

/** One skill of the lock, or one whole plugin. */
export interface Pin extends Resolution {
  name: string;
  source: string;
  ref?: string;
  path: string;
  /** Present if this pin is a whole plugin. */
  plugin?: PinPlugin;
  /** Folders of the skill that are left out. */
  omit?: string[];
  renamedFrom?: string;
  patch?: PinPatch;
  /** Of the skill as it is placed: renamed and patched. */
  digest: Digest;
}

/** The source and its resolution are given only where a marketplace's entry leads to another source. */
export interface PinPlugin extends Resolution {
  /** Each skill's name, and its folder within the plugin. */
  skills: Record<string, string>;
  source?: string;
}

export interface PinPatch {
  /** The patch file, from the manifest's folder. */
  path: string;
  /** The SHA-256 of the patch file. */
  hash: PrefixedDigest;
  /** The skill's digest without the patch. */
  upstream: PrefixedDigest;
}

export interface Project {
  /** Where the two files are, from the repository's root. */
  folder: string;
  entries: ManifestEntry[];
  pins: Pin[];
  agents?: string[];
  base?: string;
  /** The skills that each worktree gets its own copy of. */
  writable?: string[];
  /** A duration, as it is written. */
  minimumAge?: string;
}

/** A pin as results show it. */
export interface PinnedSkill extends Omit<Pin, 'ref' | 'commit' | 'digest'> {
  /** Null for a source that has no refs. */
  ref: string | null;
  commit: string | null;
  digest: PrefixedDigest;
}

export const MANIFEST = '.skillmount.yaml';
export const LOCK = '.skillmount.lock.yaml';
export const FOLDERS = ['.', '.config', '.meta'];

/** The two files as they were found. */
export interface ProjectFiles<Content = Buffer> {
  folder: string;
  manifest?: Content;
  lock?: Content;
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

const OPTIONAL = ['type', 'tag', 'submodules', 'url', 'integrity', 'plugin', 'omit', 'renamedFrom', 'patch'] as const;

export function showPin(pin: Pin): PinnedSkill {
  const { name, source, ref = null, commit = null, path } = pin;
  const shown = { name, source, ref, commit, path };
  for (const key of OPTIONAL) if (pin[key]) Object.assign(shown, { [key]: pin[key] });
  return Object.assign(shown, { digest: prefixed(pin.digest) });
}

/** The reverse of {@link showPin}, for a pin in a record. */
export function readPin({ ref, commit, digest, ...rest }: PinnedSkill): Pin {
  return { ...rest, ref: ref ?? undefined, commit: commit ?? undefined, digest: parseDigest(digest) };
}

/** The keys of a resolution alone, in the lock's order. */
export function resolutionOf({ type, tag, commit, submodules, url, integrity }: Resolution): Resolution {
  return { type, tag, commit, submodules, url, integrity };
}

/** The pin as it would be without its patch. A source or a share is only ever asked for this. */
export function upstreamOf({ patch, ...pin }: Pin): Pin {
  return { ...pin, digest: patch ? parseDigest(patch.upstream) : pin.digest };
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
  const plugins = (entry.plugins ?? []).map((own) => ({ own, name: placedName(entry, own), plugin: true }));
  return [...owns.map((own) => ({ own, name: placedName(entry, own) })), ...plugins];
}

function unselectedPins({ entries, pins }: Project): Pin[] {
  const selected = new Set(entries.flatMap((entry) => entry.select?.map((own) => placedName(entry, own)) ?? []));
  return pins.filter(({ name, plugin }) => !plugin && !selected.has(name));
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
    for (const selected of selection) {
      const { name } = selected;
      const problem = claimed.has(name)
        ? 'is selected twice in the manifest'
        : mismatch(entry, selected, unclaimed.get(name));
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

export function mismatch(entry: ManifestEntry, { own, plugin }: Selected, pin: Pin | undefined): string | undefined {
  if (!pin) return 'is in the manifest but not in the lock';
  if (!sameSource(entry, pin)) return `comes from ${entry.source} in the manifest but from ${pin.source} in the lock`;
  if (entry.ref && entry.ref !== pin.ref)
    return `follows ${entry.ref} in the manifest but ${pin.ref ?? 'no ref'} in the lock`;
  if (Boolean(plugin) !== Boolean(pin.plugin))
    return `is a plugin in the ${pin.plugin ? 'lock' : 'manifest'} but a skill in the ${pin.plugin ? 'manifest' : 'lock'}`;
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
