// Another user can place from a cache that its owner has mounted, but cannot write to that cache. So that user leaves a
// lease in the machine's shared temporary folder: an empty file whose name gives the mount point and the set in use.
import { lutimesSync } from 'node:fs';
import { join } from 'node:path';
import { type Digest, isDigest, sha256 } from '../../cache/digest.ts';
import type { Context } from '../../support/context.ts';
import { ignoring, MISSING, UNWRITABLE } from '../../support/error.ts';
import { listIfExists, unlinkIfExists } from '../../support/files.ts';
import { createFile } from '../../support/write.ts';

/** Unlike /tmp, it outlasts a reboot. */
const FOLDER = '/var/tmp';

/** Keeps the owner's `gc` from removing a set that this home has placed. */
export function leaseSet(context: Context, set: Digest): void {
  const file = join(FOLDER, `${ownPrefix(context)}${set}`);
  ignoring([...MISSING, ...UNWRITABLE], () => {
    ignoring(['EEXIST'], () => createFile(file, '', { mode: 0o600 }));
    // Some systems clear out files that nobody has touched for a month.
    lutimesSync(file, new Date(), new Date());
  });
}

/** The sets that any user has placed from the mount point. */
export function leasedSets(context: Context): Digest[] {
  return leases(mountPrefix(context))
    .map((name) => name.slice(-64))
    .filter(isDigest);
}

/** Gives up this home's leases on all sets but these. */
export function dropLeases(context: Context, kept: Iterable<string>): void {
  const placed = new Set(kept);
  for (const name of leases(ownPrefix(context))) {
    if (!placed.has(name.slice(-64))) ignoring(UNWRITABLE, () => unlinkIfExists(join(FOLDER, name)));
  }
}

function leases(prefix: string): string[] {
  return (ignoring(UNWRITABLE, () => listIfExists(FOLDER)) ?? []).filter((name) => name.startsWith(prefix));
}

function mountPrefix({ mountPoint }: Context): string {
  return `skillmount-lease.${sha256(mountPoint).slice(0, 16)}.`;
}

function ownPrefix(context: Context): string {
  return `${mountPrefix(context)}${sha256(context.home).slice(0, 16)}.`;
}
