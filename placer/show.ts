import { type SetEntry, setDigest } from '../cache/digest.ts';
import { cacheOf } from '../cache/layout.ts';
import { type Damage, describeDamage, verifySet } from '../cache/verify.ts';
import { hideMountPoint, prepareMountPoint, setPath } from '../machine/mount/mount-point.ts';
import { type MountState, repairMountPoint } from '../machine/mount/state.ts';
import { fetchSet, type WantedSet } from '../resolver/fetch/set.ts';
import type { Context } from '../support/context.ts';
import { SkillmountError } from '../support/error.ts';
import { isHidden } from '../support/hidden.ts';
import { waitUntil } from '../support/wait.ts';

/** A WebDAV client notices a new folder within a second or two. */
const PATIENCE_MS = 10_000;

/** Makes the set readable, and intact, at the path that links point to. The caller holds a claim on it. */
export async function showSet(context: Context, wanted: WantedSet): Promise<void> {
  const { entries } = wanted;
  const mount = await repairMountPoint(context);
  if (mount.problem) throw new SkillmountError('mount', mount.problem.message, mount.problem.hint);
  const path = setPath(context, setDigest(entries));
  const own = mount.local;
  if (own) {
    // The set is fetched before the mount is read, because a mount remembers for a while that a name was missing.
    await fetchSet(context, wanted);
    if (mount.method === 'none') prepareMountPoint(context);
    else hideMountPoint(context);
  }
  if (isWebdav(mount) && !(await becomesReadable(context, path)) && own) {
    throw new SkillmountError(
      'mount',
      `${path} did not appear through the ${mount.method} mount within ${PATIENCE_MS / 1000} s`,
      'run skillmount doctor',
    );
  }
  if (own) return;
  const damage = await verifyShown(context, mount, entries);
  if (damage.length === 0) return;
  throw damage[0]?.path === '' && damage[0].kind === 'missing'
    ? new SkillmountError(
        'not-found',
        `the cache that ${context.mountPoint} shows lacks the set ${setDigest(entries)}`,
        'run skillmount fetch for this project where that cache is; a container that was given one set must be started again',
      )
    : new SkillmountError(
        'integrity',
        `${path} is damaged: ${describeDamage(damage)}`,
        'run skillmount verify --repair where that cache is',
      );
}

/** Re-hashes the set that links lead to: in our own cache directly, and in anybody else's through the mount point. */
export function verifyShown(context: Context, mount: MountState, entries: readonly SetEntry[]): Promise<Damage[]> {
  const own = mount.local;
  const view = own ? cacheOf(context.home) : { root: context.mountPoint };
  return verifySet(view, entries, {
    signal: context.signal,
    ignoreBytecode: own,
    // Inside `exec`, what looks like a bind may be a part of a WebDAV mount.
    ...(!own && (isWebdav(mount) || isHidden(context.home)) && { ignoreModes: true }),
  });
}

function isWebdav({ method }: MountState): boolean {
  return method !== 'none' && method !== 'bind';
}

async function becomesReadable({ signal }: Context, path: string): Promise<boolean> {
  const { access } = await import('node:fs/promises');
  const exists = () =>
    access(path).then(
      () => true,
      () => false,
    );
  return waitUntil({ timeout: PATIENCE_MS, signal }, exists);
}
