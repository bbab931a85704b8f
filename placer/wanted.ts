// What a worktree's set is made of: the base's pins, and the skills of the local layers.

import type { PrefixedDigest } from '../cache/digest.ts';
import { parseDigest, prefixed, type SetEntry, setDigest } from '../cache/digest.ts';
import type { WantedSet } from '../resolver/fetch/set.ts';
import type { FromOptions } from '../resolver/fetch/suppliers.ts';
import { suppliersOf } from '../resolver/fetch/suppliers.ts';
import type { LayerSkill } from '../resolver/layer/layers.ts';
import type { BaseProject } from '../resolver/project/base.ts';
import { showPin } from '../resolver/project/project.ts';
import { locationOf, type Worktree, workspacesOf } from '../resolver/repository.ts';
import type { Context } from '../support/context.ts';
import { recoverable, SkillmountError } from '../support/error.ts';
import { byName } from '../support/text.ts';
import type { Previous } from './records/files.ts';
import type { PlacedSkill, PlacementRecord, Remembered } from './records/format.ts';

export interface WorktreeSet extends WantedSet {
  skills: PlacedSkill[];
}

/** Earliest first. A repository's own files can never name one. */
export function layersOf(context: Context, worktree: Worktree, { skillsFrom = [] }: Remembered): string[] {
  const all = [
    ...(context.settings.skills_from ?? []),
    ...workspacesOf(context, worktree).flatMap((own) => own.skills_from ?? []),
    ...skillsFrom,
  ];
  return all.filter((layer, at) => all.lastIndexOf(layer) === at);
}

export async function readWorktreeSet(
  context: Context,
  worktree: Worktree,
  { base, project }: BaseProject,
  layers: string[],
  previous: Previous | undefined,
  options: FromOptions,
): Promise<WorktreeSet> {
  const pins = project?.pins ?? [];
  // A guest cannot see the host's layers, so their skills stay as the host placed them.
  const carried = previous?.guest ? previous.record.skills.filter(({ origin }) => origin === 'layer') : undefined;
  const fresh =
    carried || layers.length === 0
      ? []
      : await (await import('../resolver/layer/layers.ts')).readLayers(context, worktree, layers);
  const local = carried ?? fresh.map(showLayerSkill);

  const locked = new Map(pins.map((pin) => [pin.name, pin]));
  for (const { name, path } of local) {
    const pin = locked.get(name);
    if (pin)
      throw new SkillmountError(
        'conflict',
        `${path} has the name of the locked skill ${name}, from ${pin.source}`,
        'a layer cannot replace a pin: give it another name in its SKILL.md, or remove the pin',
      );
  }
  const skills = [...pins.map((pin): PlacedSkill => ({ ...showPin(pin), origin: 'lock' })), ...local].sort(byName);
  const pinned = suppliersOf(context, pins, locationOf(worktree, base?.commit), options);
  return { skills, entries: entriesOf(skills), suppliers: [...pinned, { kind: 'layer', skills: fresh }] };
}

/** A layer that can no longer be read has changed too, and a warning says why. */
export async function haveLayersChanged(context: Context, record: PlacementRecord): Promise<boolean> {
  const { worktree, remembered, skills } = record;
  const placed = entriesOf(skills.filter(({ origin }) => origin === 'layer'));
  const layers = layersOf(context, worktree, remembered);
  if (layers.length === 0) return placed.length > 0;
  const { readLayers } = await import('../resolver/layer/layers.ts');
  const now = await readLayers(context, worktree, layers).catch((cause) =>
    context.warn('source', recoverable(cause).message),
  );
  return !now || setDigest(now) !== setDigest(placed);
}

export function entriesOf(skills: readonly { name: string; digest: PrefixedDigest }[]): SetEntry[] {
  return skills.map(({ name, digest }) => ({ name, digest: parseDigest(digest) }));
}

function showLayerSkill({ name, digest, layer, path, shadows }: LayerSkill): PlacedSkill {
  return { name, digest: prefixed(digest), origin: 'layer', layer, path, shadows };
}
