// Changes that keep a project's entries and pins in step. Entries are emptied, never removed: see formatManifest.
import { SkillmountError } from '../../support/error.ts';
import { compare, didYouMean, shellCommand } from '../../support/text.ts';
import { normalizeName } from '../skills/name.ts';
import {
  type ManifestEntry,
  ownName,
  type Pin,
  type Project,
  type Selected,
  sameSource,
  selectionOf,
} from './project.ts';

/** Records pins from one source and ref, which were looked for under `path`. Gives the names that they displace. */
export function addPins(project: Project, pins: readonly Pin[], path?: string): string[] {
  const [first] = pins;
  if (!first) return [];
  checkNamesFree(project, { ...first, path }, pins);
  const entry = entryFor(project, first, path);

  // An entry holds a skill once, so pinning it under a new name gives up the old one.
  const added = new Map(pins.map((pin) => [ownName(pin), pin.name]));
  const displaced = selectionOf(project, entry).flatMap(({ own, name }) =>
    (added.get(own) ?? name) === name ? [] : name,
  );
  const replaced = new Set([...added.values(), ...displaced]);
  const patched = project.pins.find(({ name, patch }) => patch && replaced.has(name))?.name;
  if (patched) {
    throw new SkillmountError(
      'conflict',
      `${patched} has a patch, which this would drop`,
      `to keep it, change the ref in the manifest and run skillmount update ${patched}; to drop it: skillmount patch ${patched} --drop`,
    );
  }
  dropSkills(project, replaced);

  const kept = selectionOf(project, entry);
  const selection = [...kept, ...pins.map(selectedAs)];
  // A list that somebody has ordered by hand keeps its order.
  const wasSorted = kept.toSorted(byOwnName).every((skill, at) => skill === kept[at]);
  Object.assign(entry, selecting(entry, wasSorted ? selection.sort(byOwnName) : selection));
  project.pins.push(...pins.map((pin) => ({ ...pin, source: entry.source })));
  return displaced;
}

/** Takes skills out of both files, by the names that they are placed under. */
export function dropSkills(project: Project, names: ReadonlySet<string>): void {
  for (const entry of project.entries) {
    const selection = selectionOf(project, entry);
    const kept = selection.filter(({ name }) => !names.has(name));
    if (kept.length < selection.length) Object.assign(entry, selecting(entry, kept));
  }
  project.pins = project.pins.filter(({ name }) => !names.has(name));
}

/** The entry with `select` and `rename` that say `selection`. Renames that stay keep their places. */
export function selecting(entry: ManifestEntry, selection: readonly Selected[]): ManifestEntry {
  const renames = new Map(selection.flatMap(({ own, name }) => (own === name ? [] : [[own, name]])));
  const owns = (kind: boolean) => [
    ...new Set(selection.filter(({ plugin = false }) => plugin === kind).map(({ own }) => own)),
  ];
  return {
    ...entry,
    select: owns(false),
    plugins: owns(true).length > 0 ? owns(true) : undefined,
    rename: [...new Map([...entry.rename.filter(([own]) => renames.has(own)), ...renames])],
  };
}

export function selectedAs(pin: Pin): Selected {
  return { own: ownName(pin), name: pin.name, ...(pin.plugin && { plugin: true }) };
}

type Origin = Pick<ManifestEntry, 'source' | 'ref' | 'path'>;

/** Refuses skills of one source whose names stand for other skills already. */
export function checkNamesFree(
  project: Project,
  from: Origin,
  wanted: readonly Pick<Pin, 'name' | 'renamedFrom'>[],
): void {
  const pinned = new Map(project.pins.map((pin) => [pin.name, pin]));
  for (const skill of wanted) {
    const holder = pinned.get(skill.name);
    if (!holder || (sameSource(holder, from) && ownName(holder) === ownName(skill))) continue;
    throw new SkillmountError(
      'conflict',
      `${skill.name} is pinned already, from ${holder.source}`,
      `give this one another name: ${renameCommand(from, ownName(skill))}`,
    );
  }
}

export function renameCommand({ source, ref, path }: Origin, own: string): string {
  const where = [...(ref ? ['--ref', ref] : []), ...(path ? ['--path', path] : [])];
  return shellCommand(['skillmount', 'add', source, ...where, '--skill', own, '--as', `vendor-${own}`]);
}

/** The skills that the user means, by the names that they are placed under. One that neither file has is refused. */
export function knownNames(project: Project, written: readonly string[]): Set<string> {
  const selected = project.entries.flatMap((entry) => selectionOf(project, entry));
  const known = new Set([...project.pins, ...selected].map(({ name }) => name));
  return new Set(
    written.map((word) => {
      const name = [word, normalizeName(word)].find((spelling) => known.has(spelling));
      if (name) return name;
      const renamed = selected.find(({ own }) => own === normalizeName(word));
      throw new SkillmountError(
        'not-found',
        `${word} is not pinned in this project`,
        renamed
          ? `it is pinned as ${renamed.name}: use that name`
          : `${didYouMean(word, known)}skillmount list shows what is`,
      );
    }),
  );
}

/** The entry for this source, ref and path, added if the manifest has none. */
function entryFor({ entries }: Project, { source, type, ref }: Pin, path: string | undefined): ManifestEntry {
  const existing = entries.find((entry) => sameSource(entry, { source }) && entry.ref === ref && entry.path === path);
  const entry = existing ?? { source, type, ref, path, select: [], rename: [] };
  if (!existing) entries.push(entry);
  return entry;
}

function byOwnName(a: Selected, b: Selected): number {
  return Number(a.plugin ?? 0) - Number(b.plugin ?? 0) || compare(a.own, b.own);
}
