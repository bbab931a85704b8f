// The one way into the cache for a set. `place`, `fetch`, `export`, `verify --repair` and the share all come through here.
import { withClaim } from '../../cache/claims.ts';
import { type SetEntry, setDigest } from '../../cache/digest.ts';
import { cacheOf, pathOf } from '../../cache/layout.ts';
import { damagedAmong, missingFrom } from '../../cache/missing.ts';
import { publishSet } from '../../cache/publish.ts';
import { damaged } from '../../cache/read.ts';
import { repairSkills } from '../../cache/repair.ts';
import type { Context } from '../../support/context.ts';
import { SkillmountError } from '../../support/error.ts';
import { type Pin, upstreamOf } from '../project/project.ts';
import type { ProjectLocation } from '../repository.ts';
import { refuseBlocked } from './blocks.ts';
import { copyAt } from './copies.ts';
import { type FromOptions, type ShareSupplier, type Supplier, suppliersOf } from './suppliers.ts';

/** A set, and where its skills can be had, in the order to try. */
export interface WantedSet {
  entries: readonly SetEntry[];
  suppliers: readonly Supplier[];
}

/** Leaves the set in the cache intact. Gives the skills that it fetched. The caller holds a claim on it. */
export async function fetchSet(context: Context, wanted: WantedSet): Promise<SetEntry[]> {
  const { entries, suppliers } = wanted;
  const cache = cacheOf(context.home);
  const missing = await missingFrom(context, entries);
  context.trace(`cache: set ${setDigest(entries)} lacks ${missing.length} of ${entries.length} skills`);
  await admit(context, wanted, missing);
  await fetchSkills(context, missing, suppliers);
  await confirmSources(context, suppliers);
  const [lost] = await repairSkills(context, damagedAmong(missing));
  if (lost) throw damaged(pathOf(cache, 'skills', lost));
  const set = await publishSet(cache, entries);
  context.intact?.add(set);
  context.trace(`cache: set ${set} is ready`);
  return missing;
}

/** Refuses a set that the settings or the share do not allow. The share is asked even when nothing is `missing`. */
export async function admit(context: Context, { entries, suppliers }: WantedSet, missing: readonly SetEntry[]) {
  const pins = pinsOf(suppliers);
  if (context.settings.allow_sources) (await import('./policy.ts')).refuseDisallowed(context, pins);
  for (const share of suppliers.filter((supplier) => supplier.kind === 'share')) {
    await (await import('./share/download.ts')).consultShare(context, share, offeredBy(share, missing).length === 0);
  }
  refuseBlocked(context, pins);
  refuseBlocked(context, entries);
}

/** Leaves these pins' skills in the cache, without making a set of them. The caller holds a claim on them. */
export async function fetchMissing(
  context: Context,
  location: ProjectLocation,
  pins: readonly Pin[],
  options: FromOptions,
): Promise<void> {
  await fetchSkills(context, await missingFrom(context, pins), suppliersOf(context, pins, location, options));
}

/** Asks each supplier in turn for what is still missing. A share may lack a skill; any other failure ends the fetch. */
export async function fetchSkills(
  context: Context,
  skills: readonly SetEntry[],
  suppliers: readonly Supplier[],
): Promise<void> {
  refuseBlocked(context, skills);
  let missing = skills;
  let asked: ShareSupplier | undefined;
  for (const supplier of suppliers) {
    const wanted = offeredBy(supplier, missing);
    if (wanted.length === 0) continue;
    context.trace(`cache: asking the ${supplier.kind} for ${wanted.map(({ name }) => name).join(', ')}`);
    const lacking = await fetchFrom(context, supplier, wanted).catch((cause) => {
      const isSourceDown = supplier.kind === 'source' && cause instanceof SkillmountError && cause.code !== 'integrity';
      throw asked && isSourceDown ? shareLacks(asked, wanted, `, and the source failed: ${cause.message}`) : cause;
    });
    if (supplier.kind === 'share') asked = supplier;
    const tried = new Set(wanted);
    missing = [...lacking, ...missing.filter((skill) => !tried.has(skill))];
  }
  if (missing.length > 0) throw asked ? shareLacks(asked, missing) : nobodyHas(missing, suppliers);
}

/**
 * A lock can name an allowed source beside a digest that came from elsewhere. So under `allow_sources`, a skill is
 * fetched from its source even if it is cached, unless this machine or the share has seen that source give it.
 */
export async function confirmSources(context: Context, suppliers: readonly Supplier[]): Promise<void> {
  if (!context.settings.allow_sources) return;
  const { unconfirmedAmong } = await import('./policy.ts');
  for (const supplier of suppliers) {
    if (supplier.kind === 'patch') await confirmSources(context, supplier.upstream);
    if (supplier.kind === 'source') await fetchFrom(context, supplier, unconfirmedAmong(context, supplier.skills));
  }
  const [doubted] = unconfirmedAmong(context, pinsOf(suppliers));
  if (!doubted) return;
  throw new SkillmountError(
    'denied',
    `allow_sources is set, and neither this machine nor the share has seen ${doubted.source} give ${doubted.name}`,
    'start the share with --pull for that source, or leave out --share-only',
  );
}

export function pinsOf(suppliers: readonly Supplier[]): readonly Pin[] {
  return suppliers.flatMap((supplier) => (supplier.kind === 'source' ? supplier.pins : []));
}

function offeredBy(supplier: Supplier, skills: readonly SetEntry[]): SetEntry[] {
  const offered = new Set(supplier.skills.map(({ digest }) => digest));
  return skills.filter(({ digest }) => offered.has(digest));
}

/** Gives those of `wanted` that the supplier lacks. */
async function fetchFrom(context: Context, supplier: Supplier, wanted: SetEntry[]): Promise<SetEntry[]> {
  const digests = new Set(wanted.map(({ digest }) => digest));
  const isWanted = ({ digest }: SetEntry) => digests.has(digest);
  switch (supplier.kind) {
    case 'share':
      return (await import('./share/download.ts')).fetchFromShare(context, supplier, wanted);
    case 'source': {
      const { fetchFromSources } = await import('./sources.ts');
      await fetchFromSources(context, supplier.location, supplier.skills.filter(isWanted));
      return [];
    }
    case 'patch': {
      // A share takes no bytes from a client, so the client fetches the upstream skill and patches it itself.
      const pins = supplier.skills.filter(isWanted);
      const originals = pins.map(upstreamOf);
      const claimed = originals.map(({ digest }) => digest);
      await withClaim(context, claimed, async () => {
        await fetchSkills(context, await missingFrom(context, originals), supplier.upstream);
        await (await import('../patch/stored.ts')).publishPatched(context, supplier.location, pins);
      });
      return [];
    }
    case 'layer':
      await (await import('../layer/layers.ts')).snapshotSkills(context, supplier.skills.filter(isWanted));
      return [];
  }
}

function shareLacks({ url, answer }: ShareSupplier, skills: readonly SetEntry[], more = ''): SkillmountError {
  const names = skills.slice(0, 10).map(({ name }) => name);
  if (copyAt(url)) {
    const hint = "put this project's set there with skillmount export";
    return new SkillmountError('not-found', `${url} lacks ${names.join(', ')}${more}`, hint);
  }
  const { code, message, hint } = answer?.shortfall ?? {
    code: 'not-found',
    message: `the share lacks ${names.join(', ')}`,
    hint: "on the share's machine, run skillmount fetch in this project; a set token shows only its own set",
  };
  return new SkillmountError(code, message + more, hint);
}

function nobodyHas([first]: readonly SetEntry[], suppliers: readonly Supplier[]): SkillmountError {
  if (pinsOf(suppliers).some(({ digest }) => digest === first?.digest)) {
    const message = `the cache lacks ${first?.name}, and --share-only forbids its source`;
    return new SkillmountError('not-found', message, 'name a share with --from or SKILLMOUNT_FROM');
  }
  const hint = 'run skillmount place in a project that pins it, or name a share that has it with --from';
  return new SkillmountError('integrity', `the skill ${first?.name} is damaged, or no longer in the cache`, hint);
}
