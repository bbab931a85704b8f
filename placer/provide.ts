import { type SetEntry, setDigest } from '../cache/digest.ts';
import { type Damage, describeDamage, inspectSet } from '../cache/inspect.ts';
import { storeOf } from '../cache/store.ts';
import { ensureSet } from '../resolver/ensure-set.ts';
import type { Context } from '../support/context.ts';
import { SkillmountError } from '../support/error.ts';
import { isHidden } from '../support/hidden.ts';
import { waitUntil } from '../support/wait.ts';
import type { Contents } from './contents.ts';
import { type Attachment, mendAttachment } from './mount/attachment.ts';
import { hideMountPoint, prepareMountPoint, setPath } from './mount/mount-point.ts';

/** A WebDAV client notices a new folder within a second or two. */
const PATIENCE_MS = 10_000;

/** Makes the set readable, and intact, at the path that links point to. The caller holds a claim on it. */
export async function provideSet(context: Context, { entries, obtain }: Contents): Promise<void> {
  const attachment = await mendAttachment(context);
  if (attachment.problem) throw new SkillmountError('mount', attachment.problem.message, attachment.problem.hint);
  const path = setPath(context, setDigest(entries));
  const own = attachment.local;
  if (own) {
    // First, since a mount remembers for a while that a name was missing.
    await ensureSet(context, entries, obtain);
    if (attachment.method === 'none') prepareMountPoint(context);
    else hideMountPoint(context);
  }
  if (isWebdav(attachment) && !(await becomesReadable(context, path)) && own) {
    throw new SkillmountError(
      'mount',
      `${path} did not appear through the ${attachment.method} mount within ${PATIENCE_MS / 1000} s`,
      'run skillmount doctor',
    );
  }
  if (own) return;
  const damage = await inspectShown(context, attachment, entries);
  if (damage.length === 0) return;
  throw damage[0]?.path === '' && damage[0].kind === 'missing'
    ? new SkillmountError(
        'not-found',
        `the store that ${context.mountPoint} shows lacks the set ${setDigest(entries)}`,
        'run skillmount fetch for this project where that store is; a container that was given one set must be started again',
      )
    : new SkillmountError(
        'integrity',
        `${path} is damaged: ${describeDamage(damage)}`,
        'run skillmount verify --repair where that store is',
      );
}

/** Re-hashes the set that links lead to: in our own store directly, and in anybody else's through the mount point. */
export function inspectShown(
  context: Context,
  attachment: Attachment,
  entries: readonly SetEntry[],
): Promise<Damage[]> {
  const own = attachment.local;
  const view = own ? storeOf(context.home) : { root: context.mountPoint };
  return inspectSet(view, entries, {
    signal: context.signal,
    // Inside `exec`, what looks like a bind may be a part of a WebDAV mount.
    ...(!own && (isWebdav(attachment) || isHidden(context.home)) && { ignoreModes: true }),
  });
}

function isWebdav({ method }: Attachment): boolean {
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
