import { createWriteStream } from 'node:fs';
import { resolve } from 'node:path';
import type { Writable } from 'node:stream';
import { pipeline } from 'node:stream/promises';
import { type ArchiveEntry, packTar } from '../cache/archive.ts';
import { withClaim } from '../cache/claims.ts';
import { type Digest, type PrefixedDigest, prefixed, type SetEntry, setDigest } from '../cache/digest.ts';
import { gzip } from '../cache/export/gzip.ts';
import { writeImage } from '../cache/export/oci.ts';
import { exportFile, exportFolder } from '../cache/export/target.ts';
import { entriesOfSet, writeTree } from '../cache/export/tree.ts';
import { type CacheView, cacheOf } from '../cache/layout.ts';
import { openPlacedSet, shownCache } from '../placer/placed-set.ts';
import { entriesOf } from '../placer/wanted.ts';
import { openWorktree } from '../resolver/repository.ts';
import type { Context } from '../support/context.ts';
import { hasCode, SkillmountError, UNWRITABLE } from '../support/error.ts';
import { isWithin, realPath } from '../support/files.ts';
import { type FetchOptions, fetch } from './fetch.ts';

export interface ExportOptions extends FetchOptions {
  format: 'dir' | 'tar' | 'oci';
  /** A new path or an empty folder. A tar can also go to a stream, and is compressed if its name ends in .gz or .tgz. */
  target: string | Writable;
  /** The architecture that an image declares. Default: amd64, on every machine. */
  arch?: string;
}

export interface Exported {
  set: PrefixedDigest;
  format: ExportOptions['format'];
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

export async function exportSet(context: Context, options: ExportOptions): Promise<Exported> {
  const target = checkTarget(context, options);
  const { view, within, skills } = await chooseSet(context, options);
  if (skills.length === 0) {
    throw new SkillmountError('not-found', 'there are no skills to export', 'pin one with: skillmount add <source>');
  }
  const set = setDigest(skills);
  const image = await withClaim(context, [within, ...skills.map(({ digest }) => digest)], () =>
    write(entriesOfSet(view, within, skills), set, { ...options, target }).catch((cause) =>
      Promise.reject(blameTarget(cause, target)),
    ),
  );
  return {
    set: prefixed(set),
    format: options.format,
    target: typeof target === 'string' ? target : null,
    image: image ?? null,
    skills: skills.map(({ name, digest }) => ({ name, digest: prefixed(digest) })),
  };
}

function checkTarget({ cwd, home, mountPoint }: Context, { format, target, arch }: ExportOptions): string | Writable {
  const usage = (message: string, hint: string) => new SkillmountError('usage', message, hint);
  if (!['dir', 'tar', 'oci'].includes(format)) throw usage(`${format} is not a format`, 'use dir, tar or oci');
  if (arch !== undefined && (format !== 'oci' || !ARCHITECTURES.includes(arch))) {
    throw usage(
      "--arch is an image's architecture",
      `use it with --format oci, and one of: ${ARCHITECTURES.join(', ')}`,
    );
  }
  if (typeof target !== 'string') {
    if (format === 'tar') return target;
    throw usage(`${format} is a folder, so it cannot be streamed`, 'name a folder, or use --format tar');
  }
  const path = resolve(cwd, target);
  if ([cacheOf(home).root, mountPoint].some((folder) => isWithin(realPath(folder), realPath(path)))) {
    throw new SkillmountError(
      'conflict',
      `${path} leads into skillmount's cache`,
      'export to another path; to put copies where the link is, run skillmount unplace first',
    );
  }
  return path;
}

interface Chosen {
  view: CacheView;
  /** The set that holds the skills, and perhaps more. */
  within: Digest;
  skills: SetEntry[];
}

async function chooseSet(context: Context, options: ExportOptions): Promise<Chosen> {
  const named = options.preview || (options.set ?? options.lock ?? options.base) !== undefined;
  const placed = !named && (await openPlacedSet(context, await openWorktree(context)));
  if (!placed) {
    const skills = entriesOf((await fetch(context, options)).skills);
    return { view: cacheOf(context.home), within: setDigest(skills), skills };
  }
  const within = setDigest(entriesOf(placed));
  // An export is made to leave the machine, and a layer is somebody's own and has passed no review.
  const personal = placed.filter(({ origin }) => origin === 'layer').map(({ name }) => name);
  if (personal.length > 0)
    context.warn(
      'skipped',
      `left out the layers' skills (${personal.join(', ')}); to take them, pass --set ${prefixed(within)}`,
    );
  return {
    view: await shownCache(context),
    within,
    skills: entriesOf(placed.filter(({ origin }) => origin === 'lock')),
  };
}

/** Gives the digest of an image. */
async function write(
  entries: Iterable<ArchiveEntry>,
  set: Digest,
  options: ExportOptions,
): Promise<string | undefined> {
  const { format, target, arch = 'amd64', signal } = options;
  if (typeof target !== 'string') {
    await pipeline(packTar(entries), target, { signal });
  } else if (format === 'tar') {
    const tar = () => (/\.t?gz$/.test(target) ? gzip(packTar(entries)) : packTar(entries));
    await exportFile(target, (file) => pipeline(tar(), createWriteStream(file), { signal }));
  } else if (format === 'dir') {
    await exportFolder(target, (folder) => writeTree(folder, entries, signal));
  } else {
    return exportFolder(target, (folder) => writeImage(folder, packTar(entries), { set, arch, signal }));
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
