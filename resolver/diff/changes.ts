import { isDeepStrictEqual } from 'node:util';
import { compareSkills, type FileChange, pairSkills } from '../../cache/compare.ts';
import { cacheOf } from '../../cache/layout.ts';
import type { PermissionChange } from '../../cache/permissions.ts';
import { notIntact } from '../../cache/repair.ts';
import type { Context } from '../../support/context.ts';
import { ignore, recoverable } from '../../support/error.ts';
import { mapParallel } from '../../support/parallel.ts';
import { groupBy } from '../../support/text.ts';
import { fetchMissing } from '../fetch/set.ts';
import type { FromOptions } from '../fetch/suppliers.ts';
import { cachedTree, newRuns } from '../plugins/pin.ts';
import { describeRun } from '../plugins/runs.ts';
import { type Pin, type PinnedSkill, showPin } from '../project/project.ts';
import type { ProjectLocation } from '../repository.ts';
import { mayReadUnasked } from '../source/open.ts';

export interface SkillChange {
  name: string;
  /** Null for a skill that enters the lock. */
  from: PinnedSkill | null;
  /** Null for a skill that leaves it. */
  to: PinnedSkill | null;
  /** Empty where only the pin moves, and for a skill that leaves. Null if one side's content cannot be fetched. */
  files: FileChange[] | null;
  /** Which side could not be fetched, where `files` is null. */
  missing?: 'old' | 'new';
  /** Changes to `allowed-tools`, hooks, servers and monitors. */
  permissions: PermissionChange[];
  /** For a plugin: each hook, server and program that it would run, and did not before. */
  runs?: string[];
  /** A unified diff. If the old content cannot be fetched, it shows the new content whole. */
  diff?: string;
}

/** One lock, and where its patches and the repository's own folders are read from. */
export interface Side {
  pins: readonly Pin[];
  location: ProjectLocation;
}

/** How one lock differs from another, down to the text. It fetches what the cache lacks. The caller holds a claim. */
export async function describeChanges(
  context: Context,
  before: Side,
  after: Side,
  options: FromOptions = {},
): Promise<SkillChange[]> {
  const cache = cacheOf(context.home);
  const pairs = pairSkills(before.pins, after.pins).filter(
    ({ from, to }) => !isDeepStrictEqual(from && showPin(from), to && showPin(to)),
  );
  const rewritten = new Set(pairs.filter(({ from, to }) => to && from?.digest !== to.digest));
  await fetchWhatCan(context, { ...before, pins: [...rewritten].flatMap(({ from }) => from ?? []) }, options);
  await fetchWhatCan(context, { ...after, pins: [...rewritten].flatMap(({ to }) => to ?? []) }, options);

  const changes: SkillChange[] = [];
  for (const pair of pairs) {
    const { name, from, to } = pair;
    const compared = compareSkills(cache, rewritten.has(pair) ? pair : { name });
    // If the old content is lost, the new is shown whole, so that a rewritten history hides nothing from review.
    const shown = compared ?? compareSkills(cache, { name, to });
    changes.push({
      name,
      from: from ? showPin(from) : null,
      to: to ? showPin(to) : null,
      files: compared?.files ?? null,
      ...(!compared && { missing: shown ? 'old' : 'new' }),
      permissions: shown?.permissions ?? [],
      ...(shown && to?.plugin && { runs: await runsOf(context, to, compared && from) }),
      ...(shown?.diff && { diff: shown.diff }),
    });
  }
  return changes;
}

/** A lock that was edited by hand can pin a plugin whose files do not parse. Its `permissions` point those out. */
async function runsOf(context: Context, pin: Pin, previous: Pin | undefined): Promise<string[]> {
  const tree = cachedTree(context, pin);
  const runs = tree && (await newRuns(context, tree, previous).catch(ignore(['invalid-skill', 'limit'])));
  return runs?.map(describeRun) ?? [];
}

/** A source that fails costs only its own skills their diff, and gets a warning. */
async function fetchWhatCan(context: Context, { pins, location }: Side, options: FromOptions): Promise<void> {
  const missing = await notIntact(context, pins);
  await mapParallel(
    groupBy(missing, ({ source, commit }) => `${source} ${commit}`),
    async ([, group]) => {
      const names = group.map(({ name }) => name).join(', ');
      if (!mayReadUnasked(context, location, group[0]))
        return context.warn('skipped', `did not read ${group[0].source}, which was not added here`);
      await fetchMissing(context, location, group, options).catch((error) =>
        context.warn('skipped', `cannot fetch ${names} to compare: ${recoverable(error).message}`),
      );
    },
  );
}
