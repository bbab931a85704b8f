// Packages, straight from the registry. npm itself is never started, so no script of a package runs.
import { lte, prerelease, rcompare, satisfies, valid, validRange } from 'semver';
import * as z from 'zod';
import { SkillmountError } from '../../../support/error.ts';
import { createSpool } from '../archive/spool.ts';
import { unpack } from '../archive/unpack.ts';
import type { NpmSpec, Opened, OpenOptions, Version, Workplace } from '../spec.ts';
import { get, getJson, integrityOf, save } from './download.ts';
import { registryFor } from './npmrc.ts';

/** The list of versions without their dates and readmes, which is far smaller. */
const ABBREVIATED = 'application/vnd.npm.install-v1+json, application/json';

const listingSchema = z.object({
  'dist-tags': z.record(z.string(), z.string()).default({}),
  versions: z.record(z.string(), z.unknown()),
  time: z.record(z.string(), z.unknown()).default({}),
});
const versionSchema = z.object({
  dist: z.object({ tarball: z.string(), integrity: z.string().optional(), shasum: z.string().optional() }),
});
type Listing = z.output<typeof listingSchema>;

export async function openPackage(place: Workplace, spec: OpenOptions<NpmSpec>): Promise<Opened> {
  const { context, scratch } = place;
  const { source, ref = 'latest' } = spec;
  const { access, listing } = await readListing(place, spec, ABBREVIATED);
  const tag = spec.tag ?? versionsFor(listing, spec)[0];
  const dist = versionSchema.safeParse(tag && listing.versions[tag]).data?.dist;
  if (!dist) throw noSuchVersion(listing, source, tag ?? ref);

  const file = await get(access, dist.tarball, (body) => save(scratch, body, source));
  const stated = dist.integrity?.split(/\s+/) ?? [`sha1-${Buffer.from(dist.shasum ?? '', 'hex').toString('base64')}`];
  const algorithm = ['sha512', 'sha384', 'sha256', 'sha1'].find((one) =>
    stated.some((hash) => hash.startsWith(`${one}-`)),
  );
  const integrity = integrityOf(file, algorithm);
  if (!stated.includes(integrity)) {
    throw new SkillmountError(
      'integrity',
      `${source}@${tag} does not match the hash that the registry gives for it`,
      "try again; if it lasts, tell the registry's owner",
    );
  }

  const spool = createSpool(scratch, source, context.signal);
  // As npm does, drop the top folder whatever it is called. Bundled packages are not this one's skills.
  const files = ((await unpack(spool, file, source)) ?? [])
    .map((one) => ({ ...one, path: one.path.replace(/^[^/]*\/?/, '') }))
    .filter(({ path }) => path && !path.startsWith('node_modules/'));
  return { type: 'npm', ref, tag, integrity, tree: spool.tree(files) };
}

export async function listPackageVersions(place: Workplace, spec: NpmSpec): Promise<Version[]> {
  const { listing } = await readListing(place, spec);
  const tags = versionsFor(listing, spec);
  if (tags.length === 0) throw noSuchVersion(listing, spec.source, spec.ref ?? 'latest');
  // A version whose age the registry does not give counts as new.
  return tags.map((tag) => ({ tag, date: new Date(Date.parse(String(listing.time[tag])) || Date.now()) }));
}

async function readListing(place: Workplace, { source }: NpmSpec, accept?: string) {
  const name = source.slice('npm:'.length);
  const { url, access } = registryFor(place, name);
  place.context.report({ type: 'fetch', source });
  const listing = listingSchema.safeParse(await getJson(access, url + name.replace('/', '%2f'), accept)).data;
  if (listing) return { access, listing };
  throw new SkillmountError(
    'not-found',
    `${access.registry} lists no versions of ${name}`,
    'check the name, and the registry in your .npmrc',
  );
}

/** The versions that a ref accepts, best first. As in npm, a range prefers `latest` to a higher version. */
function versionsFor({ versions, 'dist-tags': tags }: Listing, { ref = 'latest' }: NpmSpec): string[] {
  const all = Object.keys(versions)
    .filter((version) => valid(version))
    .sort(rcompare);
  const tagged = all.find((version) => version === tags[ref]);
  if (tagged) return all.filter((version) => lte(version, tagged) && (prerelease(tagged) || !prerelease(version)));
  const within = validRange(ref) ? all.filter((version) => satisfies(version, ref)) : [];
  return within.slice(Math.max(0, within.indexOf(tags.latest ?? '')));
}

function noSuchVersion({ 'dist-tags': tags }: Listing, source: string, wanted: string): SkillmountError {
  const known = Object.entries(tags)
    .slice(0, 10)
    .map(([tag, version]) => `${tag} is ${version}`);
  return new SkillmountError(
    'not-found',
    `${source} has no version ${wanted}`,
    known.join(', ') || 'check the version',
  );
}
