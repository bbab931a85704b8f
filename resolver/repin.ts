// `add` of something that is pinned already must neither move it nor take back its name.
import { disagreements, ownName, type Pin, type Project, sameSource, selectionOf } from './project/project.ts';
import type { Order } from './skills/build.ts';
import type { Skill } from './skills/discover.ts';
import { normalizeName } from './skills/name.ts';
import { isPage, type SourceSpec } from './source/grammar.ts';
import type { OpenSource } from './source/open.ts';
import type { Opening } from './source/spec.ts';

/** Giving a pinned skill a new name must not move it, so its source is opened where the pin is. */
export function pinToRename(
  project: Project,
  spec: SourceSpec,
  [written]: string[],
  as: string | undefined,
): Opening & Pick<SourceSpec, 'ref' | 'path'> {
  if (as === undefined || isPage(spec)) return {};
  const [pin, ...others] = project.pins.filter(
    (one) =>
      sameSource(one, spec) &&
      (spec.ref ?? one.ref) === one.ref &&
      (!written || ownName(one) === normalizeName(written)),
  );
  if (!pin || others.length > 0) return {};
  const entry = project.entries.find((one) => selectionOf(project, one).some(({ name }) => name === pin.name));
  return (spec.path ?? entry?.path) === entry?.path
    ? { ref: pin.ref, commit: pin.commit, tag: pin.tag, submodules: pin.submodules, path: entry?.path }
    : {};
}

/** The name that `as` gave this skill earlier. Adding it again must not take that back. */
export function nameInUse({ pins }: Project, opened: OpenSource, { name, folder }: Skill): string | undefined {
  return pins.find(
    (pin) =>
      pin.renamedFrom === name && pin.path === (folder || '.') && pin.ref === opened.ref && sameSource(pin, opened),
  )?.name;
}

/** The pins that stay as they are. A pin is replaced only if the user gave another ref or path. */
export function alreadyPinned(project: Project, opened: OpenSource, orders: Order[], refGiven: boolean): Pin[] {
  const wanted = new Map(orders.map((order) => [order.name, order.folder || '.']));
  const disputed = new Set(disagreements(project).map(({ name }) => name));
  return project.pins
    .filter(({ name }) => wanted.has(name) && !disputed.has(name))
    .filter(({ name, ref, path }) => (!refGiven || ref === opened.ref) && (!opened.path || path === wanted.get(name)));
}
