import { type SetEntry, setDigest } from '../cache/digest.ts';
import { cacheOf, has, pathOf } from '../cache/layout.ts';
import { verifyIfChanged } from '../cache/stamps.ts';
import { type Damage, describeDamage, verifySet } from '../cache/verify.ts';
import { leaseSet } from '../machine/mount/leases.ts';
import { hideMountPoint, prepareMountPoint, setPath } from '../machine/mount/mount-point.ts';
import { readSavedMount } from '../machine/mount/saved.ts';
import { type MountState, repairMountPoint } from '../machine/mount/state.ts';
import { admit, confirmSources, fetchSet, pinsOf, type WantedSet } from '../resolver/fetch/set.ts';
import type { ShareSupplier } from '../resolver/fetch/suppliers.ts';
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
  } else {
    await askOwner(context, mount, wanted);
  }
  if (isWebdav(mount) && !(await becomesReadable(context, path)) && own) {
    throw new SkillmountError(
      'mount',
      `${path} did not appear through the ${mount.method} mount within ${PATIENCE_MS / 1000} s`,
      'run skillmount doctor',
    );
  }
  if (own) return;
  let damage = await verifyShown(context, mount, entries);
  if (isWebdav(mount) && damage.some(({ kind }) => kind === 'changed')) {
    // A WebDAV client may show a set before the indexes that it is verified against.
    const indexes = entries.map(({ digest }) => pathOf({ root: context.mountPoint }, 'index', digest));
    if (await becomesReadable(context, ...indexes)) damage = await verifyShown(context, mount, entries);
  }
  if (damage.length === 0) return;
  throw damage[0]?.path === '' && damage[0].kind === 'missing'
    ? new SkillmountError(
        'not-found',
        `the cache that ${context.mountPoint} shows lacks the set ${setDigest(entries)}`,
        wanted.suppliers.some(({ kind, skills }) => (kind === 'layer' || kind === 'patch') && skills.length > 0)
          ? "a share cannot make a set with a layer's or a patched skill; use a mount_point of your own, and --from"
          : 'name the share of that cache with --from, or run skillmount fetch for this project where that cache is',
      )
    : new SkillmountError(
        'integrity',
        `${path} is damaged: ${describeDamage(damage)}`,
        'run skillmount verify --repair where that cache is',
      );
}

/** Has the share behind another's mount make the set: the share that is mounted, or else the one that `--from` names. */
async function askOwner(context: Context, mount: MountState, { entries, suppliers }: WantedSet): Promise<void> {
  const set = setDigest(entries);
  const mounted = mount.url === undefined ? undefined : readSavedMount(context.home);
  // Inside `exec`, the host's own record keeps the set.
  if (!mounted && !isHidden(context.home)) leaseSet(context, set);
  // A WebDAV client would remember for a while that the set's folder was missing, so there we look for its index.
  const isThere = has({ root: context.mountPoint }, isWebdav(mount) ? 'index' : 'sets', set);
  const named = suppliers.find((supplier) => supplier.kind === 'share');
  // We may have no token for a share that another user has mounted, so it is asked only when there is no other way.
  const url = mounted?.url ?? named?.url ?? (isThere ? undefined : mount.url);
  const pins = pinsOf(suppliers);
  const share: ShareSupplier | undefined = url ? { kind: 'share', skills: pins, pins, url, mounted } : undefined;
  const others = suppliers.filter(({ kind }) => kind !== 'share');
  const all = share ? [share, ...others] : others;
  await admit(context, { entries, suppliers: all }, isThere ? [] : entries);
  if (!isThere && share?.answer?.shortfall) throw share.answer.shortfall;
  await confirmSources(context, all);
}

/** Verifies the set that links lead to: in our own cache directly, and in anybody else's through the mount point. */
export async function verifyShown(
  context: Context,
  mount: MountState,
  entries: readonly SetEntry[],
): Promise<Damage[]> {
  if (mount.local) {
    // The next placement clears Python's bytecode.
    return (await verifyIfChanged(context, cacheOf(context.home), entries)).filter(({ bytecode }) => !bytecode);
  }
  return verifySet({ root: context.mountPoint }, entries, {
    signal: context.signal,
    // Inside `exec`, what looks like a bind may be a part of a WebDAV mount.
    ...((isWebdav(mount) || isHidden(context.home)) && { ignoreModes: true }),
  });
}

function isWebdav({ method }: MountState): boolean {
  return method !== 'none' && method !== 'bind';
}

async function becomesReadable({ signal }: Context, ...paths: string[]): Promise<boolean> {
  const { access } = await import('node:fs/promises');
  const exists = () =>
    Promise.all(paths.map((path) => access(path))).then(
      () => true,
      () => false,
    );
  return waitUntil({ timeout: PATIENCE_MS, signal }, exists);
}
