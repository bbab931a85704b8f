// Changes that keep a project's entries and pins in step. Entries are emptied, never removed: see formatManifest.
import { SkillmountError } from '../../support/error.ts';
import { didYouMean, shellCommand } from '../../support/text.ts';
import { normalizeName } from '../skills/name.ts';
import { ownName, type Pin, type Project, placedName, sameSource, selectionOf } from './project.ts';

/** Records pins from one source, which were looked for under `path`. */
export function addPins(project: Project, pins: readonly Pin[], path: string | undefined): void {
  const [first] = pins;
  if (!first) return;
  checkNamesFree(project, pins);
  dropSkills(project, new Set(pins.map(({ name }) => name)));

  const { source, ref } = first;
  let entry = project.entries.find((other) => sameSource(other, first) && other.ref === ref && other.path === path);
  if (!entry) {
    entry = { source, ref, path, select: [], rename: [] };
    project.entries.push(entry);
  }
  // An entry holds a skill once, so pinning it under a new name gives up the old one.
  const selected = new Set(selectionOf(project, entry));
  const target = entry;
  dropSkills(
    project,
    new Set(pins.filter((pin) => selected.has(ownName(pin))).map((pin) => placedName(target, ownName(pin)))),
  );

  const kept = selectionOf(project, entry);
  const inOrder = kept.every((name, at) => at === 0 || (kept[at - 1] ?? '') < name);
  entry.select = [...kept, ...pins.map(ownName)];
  if (inOrder) entry.select.sort();
  for (const pin of pins) {
    if (pin.renamedFrom) entry.rename.push([pin.renamedFrom, pin.name]);
    project.pins.push({ ...pin, source: entry.source });
  }
}

/** Takes skills out of both files, by the names that they are placed under. */
export function dropSkills(project: Project, names: ReadonlySet<string>): void {
  for (const entry of project.entries) {
    const selection = selectionOf(project, entry);
    const kept = selection.filter((own) => !names.has(placedName(entry, own)));
    if (kept.length === selection.length) continue;
    entry.select = kept;
    entry.rename = entry.rename.filter(([, placed]) => !names.has(placed));
  }
  project.pins = project.pins.filter(({ name }) => !names.has(name));
}

/** Refuses a name that stands for another skill already. */
export function checkNamesFree(
  project: Project,
  wanted: readonly Pick<Pin, 'name' | 'source' | 'renamedFrom'>[],
): void {
  const pinned = new Map(project.pins.map((pin) => [pin.name, pin]));
  for (const skill of wanted) {
    const own = skill.renamedFrom ?? skill.name;
    const holder = pinned.get(skill.name);
    if (!holder || (sameSource(holder, skill) && ownName(holder) === own)) continue;
    throw new SkillmountError(
      'conflict',
      `${skill.name} is pinned already, from ${holder.source}`,
      `give this one another name: ${renameCommand(skill.source, own)}`,
    );
  }
}

export function renameCommand(source: string, own: string): string {
  return shellCommand(['skillmount', 'add', source, '--skill', own, '--as', `vendor-${own}`]);
}

/** The skills that the user means, by the names that they are placed under. One that neither file has is refused. */
export function knownNames(project: Project, written: readonly string[]): Set<string> {
  const selected = project.entries.flatMap((entry) => entry.select?.map((own) => placedName(entry, own)) ?? []);
  const known = new Set([...project.pins.map(({ name }) => name), ...selected]);
  return new Set(
    written.map((word) => {
      const name = [word, normalizeName(word)].find((spelling) => known.has(spelling));
      if (name) return name;
      throw new SkillmountError(
        'not-found',
        `${word} is not pinned in this project`,
        `${didYouMean(word, known)}skillmount list shows what is`,
      );
    }),
  );
}
