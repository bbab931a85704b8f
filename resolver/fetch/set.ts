// The one way into the cache for a set. `place`, `fetch`, `export` and `verify --repair` all come through here.
import { type SetEntry, setDigest } from '../../cache/digest.ts';
import { cacheOf, pathOf } from '../../cache/layout.ts';
import { damagedAmong, missingFrom } from '../../cache/missing.ts';
import { publishSet } from '../../cache/publish.ts';
import { damaged } from '../../cache/read.ts';
import { repairSkills } from '../../cache/repair.ts';
import type { Context } from '../../support/context.ts';
import { SkillmountError } from '../../support/error.ts';
import type { Supplier } from './suppliers.ts';

/** A set, and where its skills can be had, in the order to try. */
export interface WantedSet {
  entries: readonly SetEntry[];
  suppliers: readonly Supplier[];
}

/** Leaves the set in the cache with every byte checked. Gives the skills that it fetched. The caller holds a claim on it. */
export async function fetchSet(context: Context, { entries, suppliers }: WantedSet): Promise<SetEntry[]> {
  const cache = cacheOf(context.home);
  const missing = await missingFrom(context, entries);
  context.trace(`cache: set ${setDigest(entries)} lacks ${missing.length} of ${entries.length} skills`);
  await fetchSkills(context, missing, suppliers);
  const [lost] = await repairSkills(context, damagedAmong(missing));
  if (lost) throw damaged(pathOf(cache, 'skills', lost));
  await publishSet(cache, entries);
  return missing;
}

/** Asks each supplier in turn for what is still missing. A share may lack a skill; any other failure ends the fetch. */
export async function fetchSkills(
  context: Context,
  skills: readonly SetEntry[],
  suppliers: readonly Supplier[],
): Promise<void> {
  let missing = skills;
  let hasAskedShare = false;
  for (const supplier of suppliers) {
    const offered = new Set(supplier.skills.map(({ digest }) => digest));
    const wanted = missing.filter(({ digest }) => offered.has(digest));
    if (wanted.length === 0) continue;
    context.trace(`cache: asking the ${supplier.kind} for ${wanted.map(({ name }) => name).join(', ')}`);
    const lacking = await fetchFrom(context, supplier, wanted).catch((cause) => {
      const isSourceDown = supplier.kind === 'source' && cause instanceof SkillmountError && cause.code !== 'integrity';
      throw hasAskedShare && isSourceDown ? shareLacks(wanted, `, and the source failed: ${cause.message}`) : cause;
    });
    hasAskedShare ||= supplier.kind === 'share';
    missing = [...lacking, ...missing.filter(({ digest }) => !offered.has(digest))];
  }
  if (missing.length > 0) throw hasAskedShare ? shareLacks(missing) : nobodyHas(missing);
}

/** Gives those of `wanted` that the supplier lacks. */
async function fetchFrom(context: Context, supplier: Supplier, wanted: SetEntry[]): Promise<SetEntry[]> {
  const digests = new Set(wanted.map(({ digest }) => digest));
  const isWanted = ({ digest }: SetEntry) => digests.has(digest);
  switch (supplier.kind) {
    case 'share':
      return (await import('./share/download.ts')).fetchFromShare(context, supplier, wanted);
    case 'source':
      await (await import('./sources.ts')).fetchFromSources(
        context,
        supplier.location,
        supplier.skills.filter(isWanted),
      );
      return [];
    case 'layer':
      await (await import('../layer/layers.ts')).snapshotSkills(context, supplier.skills.filter(isWanted));
      return [];
  }
}

function shareLacks(skills: readonly SetEntry[], more = ''): SkillmountError {
  const names = skills.slice(0, 10).map(({ name }) => name);
  return new SkillmountError(
    'not-found',
    `the share lacks ${names.join(', ')}${more}`,
    "on the share's machine, run skillmount fetch in this project; a set token shows only its own set",
  );
}

function nobodyHas([first]: readonly SetEntry[]): SkillmountError {
  const hint = 'run skillmount place in a project that pins it, or name a share that has it with --from';
  return new SkillmountError('integrity', `the skill ${first?.name} is damaged, or no longer in the cache`, hint);
}
