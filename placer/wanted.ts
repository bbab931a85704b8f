// What a worktree's set is made of: the base's pins, and the skills of the local layers.

import { type PrefixedDigest, parseDigest, prefixed, type SetEntry } from '../cache/digest.ts';
import { cacheOf, has } from '../cache/layout.ts';
import type { WantedSet } from '../resolver/fetch/set.ts';
import { type FromOptions, suppliersOf } from '../resolver/fetch/suppliers.ts';
import type { LayerSkill } from '../resolver/layer/layers.ts';
import type { BaseProject } from '../resolver/project/base.ts';
import { showPin } from '../resolver/project/project.ts';
import { locationOf, type Worktree, workspacesOf } from '../resolver/repository.ts';
import type { Context } from '../support/context.ts';
import type { SkillmountError } from '../support/error.ts';
import { isWithin } from '../support/files.ts';
import { mapInSteps, paced, pause } from '../support/pause.ts';
import { byName } from '../support/text.ts';
import type { Problem } from './checks.ts';
import type { Previous } from './records/files.ts';
import type { Clash, PlacedSkill, Remembered } from './records/format.ts';

export interface WorktreeSet extends WantedSet {
  skills: PlacedSkill[];
  /** The layers, and the skills of layers, that could not be taken. */
  problems: Problem[];
}

export interface LayersRequest {
  layers: string[];
  /** The layers that this call names. One that cannot be read is an error, and so is never remembered. */
  given?: string[];
  previous: Previous | undefined;
}

/** The layers, earliest first. A repository's own files can never name one. */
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
  request: LayersRequest,
  options: FromOptions,
): Promise<WorktreeSet> {
  const pins = project?.pins ?? [];
  const locked = await paced(mapInSteps(pins, (pin): PlacedSkill => ({ ...showPin(pin), origin: 'lock' })));
  const { local, fresh, problems } = await readLocalSkills(context, worktree, locked, request);
  await pause();
  const skills = [...locked, ...local].sort(byName);
  const pinned = suppliersOf(context, pins, locationOf(worktree, base?.commit), options);
  return { skills, entries: entriesOf(skills), suppliers: [...pinned, { kind: 'layer', skills: fresh }], problems };
}

/** The skills that the layers add. One that fails never holds back the pins, and keeps its last good snapshot. */
export async function readLocalSkills(
  context: Context,
  worktree: Worktree,
  locked: readonly PlacedSkill[],
  { layers, given, previous }: LayersRequest,
): Promise<{ local: PlacedSkill[]; fresh: LayerSkill[]; problems: Problem[] }> {
  const placed = previous?.record.skills.filter(({ origin }) => origin === 'layer') ?? [];
  const problems: Problem[] = [];
  // A guest cannot see the host's layers, so their skills stay as the host placed them.
  const kept = previous?.guest ? placed : [];
  const onFailure = (folder: string, error: SkillmountError) => {
    if (given?.includes(folder)) throw error;
    problems.push({ check: 'layer', message: error.message, hint: error.hint });
    const isCached = ({ digest }: PlacedSkill) => has(cacheOf(context.home), 'skills', parseDigest(digest));
    kept.push(...placed.filter((skill) => isWithin(folder, skill.path) && isCached(skill)));
  };
  const fresh =
    previous?.guest || layers.length === 0
      ? []
      : await (await import('../resolver/layer/layers.ts')).readLayers(context, worktree, layers, onFailure);

  const named = new Map([...fresh.map(showLayerSkill), ...kept].map((skill) => [skill.name, skill]));
  for (const pin of locked) {
    const skill = named.get(pin.name);
    if (!skill) continue;
    named.delete(pin.name);
    problems.push({
      check: 'layer',
      message: `${skill.path} has the name of the locked skill ${pin.name}, and is not placed`,
      hint: 'a layer cannot replace a pin: give it another name in its SKILL.md, or remove the pin',
    });
  }
  const isTaken = ({ name, path }: LayerSkill) => named.get(name)?.path === path;
  return { local: [...named.values()], fresh: fresh.filter(isTaken), problems };
}

export function entriesOf(skills: readonly { name: string; digest: PrefixedDigest }[]): SetEntry[] {
  return skills.map(({ name, digest }) => ({ name, digest: parseDigest(digest) }));
}

export function showClash({ path, message, hint }: Clash): Problem {
  return { check: 'layer', message: `${path} is not placed: ${message}`, hint };
}

function showLayerSkill({ name, digest, layer, path, shadows }: LayerSkill): PlacedSkill {
  return { name, digest: prefixed(digest), origin: 'layer', layer, path, shadows };
}
