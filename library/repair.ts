import type { Digest, SetEntry } from '../cache/digest.ts';
import { notIntact } from '../cache/repair.ts';
import type { PlacementRecord } from '../placer/records/format.ts';
import { entriesOf } from '../placer/wanted.ts';
import { type Origins, readOrigins } from '../resolver/fetch/origins.ts';
import { fetchSkills } from '../resolver/fetch/set.ts';
import { type Supplier, suppliersOf } from '../resolver/fetch/suppliers.ts';
import { readLayers } from '../resolver/layer/layers.ts';
import { type Pin, readPin } from '../resolver/project/project.ts';
import { locationOf } from '../resolver/repository.ts';
import type { Context } from '../support/context.ts';
import { recoverable } from '../support/error.ts';
import { mapInSteps, paced, pause } from '../support/pause.ts';
import { groupBy } from '../support/text.ts';

/** Fetches skills from wherever this machine knows them to be. A source that fails is a warning. */
export async function fetchAgain(
  context: Context,
  digests: readonly Digest[],
  known: readonly Origins[],
  records: readonly PlacementRecord[],
): Promise<void> {
  const left = new Set(digests);
  const tried = new Set<string>();
  const warn = (cause: unknown) => context.warn('source', recoverable(cause).message);
  /** Two attempts that would read the same thing have the same `key`, and the second is skipped. */
  const attempt = async (key: string, skills: readonly SetEntry[], suppliers: () => Promise<Supplier[]>) => {
    const wanted = skills.filter(({ digest }) => left.has(digest) && !tried.has(key + digest));
    if (wanted.length === 0) return;
    await suppliers()
      .then((found) => fetchSkills(context, wanted, found))
      .catch(warn);
    for (const { digest } of wanted) {
      tried.add(key + digest);
      left.delete(digest);
    }
    for (const { digest } of await notIntact(context, wanted)) left.add(digest);
  };

  await pause();
  const recorded = readOrigins(context);
  const placed = await paced(mapInSteps(records, originsOf));
  for (const { location, pins } of [...known, ...recorded, ...placed]) {
    await pause();
    // A commit gives all its skills or none. A folder's skills are tried singly, since only some may have changed.
    const revision = ({ source, commit, digest }: Pin) =>
      `${location.root} ${source} ${commit ?? location.commit + digest}`;
    for (const [key, group] of groupBy(pins, revision)) {
      await attempt(key, group, async () => suppliersOf(context, group, location, {}));
    }
  }
  for (const { worktree, skills } of records) {
    const fromLayers = skills.filter((skill) => skill.origin === 'layer');
    for (const [layer, group] of groupBy(fromLayers, ({ layer }) => layer)) {
      await attempt(layer, entriesOf(group), async () => [
        { kind: 'layer', skills: await readLayers(context, worktree, [layer]) },
      ]);
    }
  }
}

/** A skill that was copied from a share has no origin on file, but its placement names the source. */
function originsOf({ worktree, base, skills }: PlacementRecord): Origins {
  const pins = skills.filter((skill) => skill.origin === 'lock').map(({ origin: _, ...pin }) => readPin(pin));
  return { location: locationOf(worktree, base?.commit), pins };
}
