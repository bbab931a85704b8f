import type { Context, Options } from '../../support/context.ts';
import { removeTree } from '../../support/files.ts';
import { inHome } from '../../support/paths.ts';
import { warnOfStrandedLinks } from './confirm.ts';
import { findOwnMount, type OwnMount, withMountPoint } from './guard.ts';
import { detach, type Method } from './methods.ts';
import { type Placed, prepareMountPoint } from './mount-point.ts';
import { readSavedMount } from './saved.ts';
import { closeShare } from './share.ts';

export interface Unmounted {
  mountPoint: string;
  /** What was unmounted. */
  method: Method | 'none';
}

export function unmount(context: Context, options: Options, placed: readonly Placed[]): Promise<Unmounted> {
  return withMountPoint(context, options, async () => {
    const saved = readSavedMount(context.home);
    const mounted = await findOwnMount(context);
    await release(context, mounted);
    await closeShare(context, saved);
    warnOfStrandedLinks(context, placed);
    return { mountPoint: context.mountPoint, method: mounted?.method ?? 'none' };
  });
}

/** Takes our mount away, with every file that holds its token. */
export async function release(context: Context, mounted: OwnMount | undefined): Promise<void> {
  if (mounted) {
    await detach(context, mounted.method, mounted.target);
    prepareMountPoint(context);
  }
  for (const name of ['davfs2Settings', 'rcloneCache', 'savedMount'] as const) removeTree(inHome(context.home, name));
}
