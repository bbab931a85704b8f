import { createWriteStream, mkdtempSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import type { Writable } from 'node:stream';
import { pipeline } from 'node:stream/promises';
import { packTar } from '../cache/archive.ts';
import { withClaim } from '../cache/claims.ts';
import { type Digest, type PrefixedDigest, parseDigest, prefixed, type SetEntry, setDigest } from '../cache/digest.ts';
import { gzip } from '../cache/export/gzip.ts';
import { writeImage } from '../cache/export/oci.ts';
import { exportFile, exportFolder, STAGE } from '../cache/export/target.ts';
import { entriesOfSet, writeTree } from '../cache/export/tree.ts';
import { type CacheView, cacheOf, withScratch } from '../cache/layout.ts';
import { openPlacedSet, shownCache } from '../placer/placed-set.ts';
import { entriesOf } from '../placer/wanted.ts';
import { isRegistry } from '../resolver/fetch/copies.ts';
import { parseRegistryAddress } from '../resolver/fetch/registry/address.ts';
import { setsToTag } from '../resolver/fetch/registry/tags.ts';
import { findWorktree } from '../resolver/repository.ts';
import type { Context } from '../support/context.ts';
import { hasCode, SkillmountError, UNWRITABLE } from '../support/error.ts';
import { isWithin, isWritable, realPath, removeInSteps } from '../support/files.ts';
import { paced } from '../support/pause.ts';
import { type FetchOptions, fetch, readPipedLock } from './fetch.ts';

type Format = 'dir' | 'tar' | 'oci';

export interface ExportOptions extends FetchOptions {
  /** Needed unless the target is a registry. */
  format?: Format;
  /**
   * A new path, an empty folder, or `oci://<host>/<repository>`. A tar can also go to a stream, and is compressed if
   * its name ends in .gz or .tgz.
   */
  target: string | Writable;
  /** The architecture that an image declares. Default: amd64, on every machine. */
  arch?: string;
}

export interface Exported {
  set: PrefixedDigest;
  format: Format;
  /** Null for a stream. */
  target: string | null;
  /** The digest of the image's manifest, for `oci`. */
  image: string | null;
  skills: { name: string; digest: PrefixedDigest }[];
}

/** OCI names architectures as Go does. */
const ARCHITECTURES = 'amd64 arm64 arm 386 ppc64 ppc64le s390x riscv64 loong64 mips mipsle mips64 mips64le wasm'.split(
  ' ',
);

type Checked = ExportOptions & { format: Format };

export async function exportSet(context: Context, given: ExportOptions): Promise<Exported> {
  const options = checkOptions(context, given);
  // A stream can be read only once, and the second attempt below needs the lock again.
  if (typeof options.lock === 'object') options.lock = [await readPipedLock(options.lock)];
  const { target } = options;
  try {
    return await exportFrom(context, options);
  } catch (error) {
    if (!hasCode(error, ...UNWRITABLE) || isWritable(context.home)) throw error;
    // An init container has a read-only root, or a uid with no home. Its only writable folder may be the target.
    const parent = [tmpdir(), target].find((path) => typeof path === 'string' && isWritable(path));
    if (typeof parent !== 'string') throw error;
    const home = mkdtempSync(join(parent, STAGE));
    return await exportFrom({ ...context, home }, options).finally(() => paced(removeInSteps(home)));
  }
}

async function exportFrom(context: Context, options: Checked): Promise<Exported> {
  const { format, target } = options;
  const chosen = await chooseSet(context, options);
  const { within, skills } = chosen;
  if (skills.length === 0) {
    throw new SkillmountError('not-found', 'there are no skills to export', 'pin one with: skillmount add <source>');
  }
  const image = await withClaim(context, [within, ...skills.map(({ digest }) => digest)], () =>
    typeof target === 'string' && isRegistry(target)
      ? push(context, target, chosen, options)
      : write(chosen, options).catch((cause) => Promise.reject(blameTarget(cause, target))),
  );
  return {
    set: prefixed(setDigest(skills)),
    format,
    target: typeof target === 'string' ? target : null,
    image: image ?? null,
    skills: skills.map(({ name, digest }) => ({ name, digest: prefixed(digest) })),
  };
}

function checkOptions({ cwd, home, mountPoint }: Context, options: ExportOptions): Checked {
  const { target, arch } = options;
  const isPush = typeof target === 'string' && isRegistry(target);
  const { format = isPush ? 'oci' : undefined } = options;
  const usage = (message: string, hint: string) => new SkillmountError('usage', message, hint);
  if (!format) throw usage('the export has no format', 'pass --format dir, tar or oci');
  if (!['dir', 'tar', 'oci'].includes(format)) throw usage(`${format} is not a format`, 'use dir, tar or oci');
  if (arch !== undefined && (format !== 'oci' || !ARCHITECTURES.includes(arch))) {
    throw usage(
      "--arch is an image's architecture",
      `use it with --format oci, and one of: ${ARCHITECTURES.join(', ')}`,
    );
  }
  if (typeof target !== 'string') {
    if (format === 'tar') return { ...options, format };
    throw usage(`${format} is a folder, so it cannot be streamed`, 'name a folder, or use --format tar');
  }
  if (isPush) {
    parseRegistryAddress(target);
    if (format === 'oci') return { ...options, format };
    throw usage('a registry holds only images', 'leave out --format');
  }
  if (/^[a-z][a-z\d+]+:\/\//i.test(target)) {
    throw usage('export writes to no URL of that kind', 'give a path, or oci://<host>/<repository>');
  }
  const path = resolve(cwd, target);
  if ([cacheOf(home).root, mountPoint].some((folder) => isWithin(realPath(folder), realPath(path)))) {
    throw new SkillmountError(
      'conflict',
      `${path} leads into skillmount's cache`,
      'export to another path; to put copies where the link is, run skillmount unplace first',
    );
  }
  return { ...options, format, target: path };
}

interface Chosen {
  view: CacheView;
  /** The set that holds the skills, and perhaps more. */
  within: Digest;
  skills: (SetEntry & { source?: string })[];
}

async function chooseSet(context: Context, options: ExportOptions): Promise<Chosen> {
  const named = options.preview || (options.set ?? options.lock ?? options.base) !== undefined;
  const worktree = !named && (await findWorktree(context));
  const placed = worktree && (await openPlacedSet(context, worktree));
  if (!placed) {
    const skills = withSources((await fetch(context, options)).skills);
    return { view: cacheOf(context.home), within: setDigest(skills), skills };
  }
  const within = setDigest(entriesOf(placed));
  // An export will leave this machine. A layer's skills are personal and nobody has reviewed them, so they stay out.
  const personal = placed.filter(({ origin }) => origin === 'layer').map(({ name }) => name);
  if (personal.length > 0)
    context.warn(
      'skipped',
      `left out the layers' skills (${personal.join(', ')}); to take them, pass --set ${prefixed(within)}`,
    );
  const pinned = placed.filter(({ origin }) => origin === 'lock');
  return { view: await shownCache(context), within, skills: withSources(pinned) };
}

function withSources(skills: readonly { name: string; digest: PrefixedDigest; source?: string | null }[]) {
  return skills.map(({ name, digest, source }) => ({ name, digest: parseDigest(digest), source: source ?? undefined }));
}

/** Gives the digest of the whole set's image. */
async function push(context: Context, url: string, chosen: Chosen, { arch = 'amd64', signal }: Checked) {
  const { openRegistry } = await import('../resolver/fetch/registry/client.ts');
  const { pushImage } = await import('../resolver/fetch/registry/push.ts');
  const registry = openRegistry(context, url, 'pull,push');
  const digests: string[] = [];
  for (const skills of setsToTag(chosen.skills)) {
    await withScratch(cacheOf(context.home), async (folder) => {
      const tar = packTar(entriesOfSet(chosen.view, chosen.within, skills));
      const image = await writeImage(folder, tar, { skills, arch, signal });
      await pushImage(registry, setDigest(skills), folder, image);
      digests.push(image.manifest.digest);
    });
  }
  return digests[0];
}

/** Writes to a path or a stream. For `oci`, gives the digest of the image. */
async function write({ view, within, skills }: Chosen, options: Checked): Promise<string | undefined> {
  const entries = entriesOfSet(view, within, skills);
  const { format, target, arch = 'amd64', signal } = options;
  if (typeof target !== 'string') {
    await pipeline(packTar(entries), target, { signal });
  } else if (format === 'tar') {
    const tar = () => (/\.t?gz$/.test(target) ? gzip(packTar(entries)) : packTar(entries));
    await exportFile(target, (file) => pipeline(tar(), createWriteStream(file), { signal }));
  } else if (format === 'dir') {
    await exportFolder(target, (folder) => paced(writeTree(folder, entries), signal));
  } else {
    const fill = (folder: string) => writeImage(folder, packTar(entries), { skills, arch, signal });
    return (await exportFolder(target, fill)).manifest.digest;
  }
  return undefined;
}

/** Names the target as the cause of a failed write, since the usual hints for these codes are about the cache. */
function blameTarget(cause: Error, target: string | Writable): Error {
  const isFull = hasCode(cause, 'ENOSPC', 'EDQUOT');
  if (!isFull && !hasCode(cause, ...UNWRITABLE)) return cause;
  const message = `cannot write ${typeof target === 'string' ? target : 'the tar'}: ${cause.message.split(',')[0]}`;
  const hint = `${isFull ? 'free some space there' : 'make its folder writable for you'}, or export to another path`;
  return new SkillmountError('system', message, hint, { cause });
}
