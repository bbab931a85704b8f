import { parseDigest } from '../cache/digest.ts';
import { cacheOf } from '../cache/layout.ts';
import { isIntact } from '../cache/repair.ts';
import type { PlacementRecord } from '../placer/records/format.ts';
import { type Origins, readOrigins } from '../resolver/fetch/origins.ts';
import { obtainPins } from '../resolver/fetch/set.ts';
import { readLayers, snapshotSkills } from '../resolver/layers.ts';
import type { Pin } from '../resolver/project/project.ts';
import { locationOf } from '../resolver/repository.ts';
import type { Context } from '../support/context.ts';
import { SkillmountError } from '../support/error.ts';
import { groupBy } from '../support/text.ts';

/** One way to get some skills again. */
interface Supplier {
  /** The same for two that would read the same place. */
  key: string;
  digests: string[];
  fetch(wanted: ReadonlySet<string>): Promise<void>;
}

/** Gets skills again from wherever this machine knows them to be. A source that fails is a warning. */
export async function refetch(
  context: Context,
  digests: readonly string[],
  known: readonly Origins[],
  records: readonly PlacementRecord[],
): Promise<void> {
  const left = new Set(digests);
  const tried = new Set<string>();
  const suppliers = [
    ...[...known, ...readOrigins(context), ...records.map(originsOf)].flatMap((from) => fromSources(context, from)),
    ...records.flatMap((record) => fromLayers(context, record)),
  ];
  for (const { key, digests: offered, fetch } of suppliers) {
    const wanted = new Set(offered.filter((digest) => left.has(digest) && !tried.has(key + digest)));
    if (wanted.size === 0) continue;
    await fetch(wanted).catch((error) => {
      if (!(error instanceof SkillmountError)) throw error;
      context.warn(error.message);
    });
    for (const digest of wanted) {
      tried.add(key + digest);
      if (isIntact(cacheOf(context.home), digest)) left.delete(digest);
    }
  }
}

/** A commit gives all its skills or none. In a folder, one may have changed and the next not. */
function fromSources(context: Context, { location, pins }: Origins): Supplier[] {
  const groups = groupBy(pins, ({ source, commit, digest }) => `${source} ${commit ?? `${location.commit} ${digest}`}`);
  return Array.from(groups, ([key, group]) => ({
    key: `${location.root} ${key}`,
    digests: group.map(({ digest }) => digest),
    fetch(wanted) {
      const lacking = group.filter(({ digest }) => wanted.has(digest));
      return obtainPins(context, location, lacking, pins, {});
    },
  }));
}

function fromLayers(context: Context, { worktree, skills }: PlacementRecord): Supplier[] {
  const local = skills.filter((skill) => skill.origin === 'layer');
  return Array.from(
    groupBy(local, ({ layer }) => layer),
    ([layer, group]) => ({
      key: layer,
      digests: group.map(({ digest }) => parseDigest(digest)),
      async fetch(wanted) {
        const unchanged = (await readLayers(context, worktree, [layer])).filter(({ digest }) => wanted.has(digest));
        await snapshotSkills(context, unchanged);
      },
    }),
  );
}

/** A skill that was copied from a share has no origin on file, but its placement names the source. */
function originsOf({ worktree, base, skills }: PlacementRecord): Origins {
  const pins = skills
    .filter((skill) => skill.origin === 'lock')
    .map(
      ({ origin: _, ref, commit, digest, ...rest }): Pin => ({
        ...rest,
        ref: ref ?? undefined,
        commit: commit ?? undefined,
        digest: parseDigest(digest),
      }),
    );
  return { location: locationOf(worktree, base?.commit), pins };
}
