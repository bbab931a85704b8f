import type { Context, Options } from '../../support/context.ts';
import { SkillmountError } from '../../support/error.ts';
import { realPath } from '../../support/files.ts';
import { confirmMount, warnOfBypassingLinks, warnOfNoexec, warnOfStrandedLinks } from './confirm.ts';
import { claimMountPoint, findOwnMount, type OwnMount, refuseBorrowedHome, withMountPoint } from './guard.ts';
import { attachBind, CLIENTS, type Method } from './methods.ts';
import type { Placed } from './mount-point.ts';
import { readSavedMount, type SavedMount, saveMount } from './saved.ts';
import { closeShare, type LocalShareOptions, openLocalShare, openRemoteShare } from './share.ts';
import { readMountState } from './state.ts';
import { requireTool } from './tools.ts';
import { release } from './unmount.ts';

export interface MountOptions extends Options, LocalShareOptions {
  /** Default: the method in use, else `webdav` on macOS and `bind` on Linux. */
  method?: Method;
  /** Mount this share in place of the local one. Its token is in the URL or in `SKILLMOUNT_TOKEN`. */
  url?: string;
}

export interface Mounted {
  mountPoint: string;
  method: Method;
  /** The share behind a WebDAV mount. */
  url?: string;
  /** Whether the mount shows this home's cache. */
  local: boolean;
  /** False if it was mounted and working already. */
  changed: boolean;
}

export function mount(context: Context, options: MountOptions, placed: readonly Placed[]): Promise<Mounted> {
  return withMountPoint(context, options, async () => {
    const saved = readSavedMount(context.home);
    const method = chooseMethod(options, saved);
    const mounted = await findOwnMount(context);
    if (!mounted) await claimMountPoint(context);
    const wanted = method === 'bind' ? undefined : await openShare(context, method, options, placed, saved);
    const kept = await isInPlace(context, mounted, saved, wanted);
    try {
      if (!kept) await replaceMount(context, mounted, wanted);
      else if (wanted) saveMount(context.home, wanted);
    } finally {
      await closeUnusedShares(context, [saved, wanted]);
    }
    const { url, local = true } = wanted ?? {};
    if (local) warnOfStrandedLinks(context, placed);
    warnOfBypassingLinks(context, placed);
    await warnOfNoexec(context, placed);
    return { mountPoint: context.mountPoint, method, url, local, changed: !kept || wanted?.started !== saved?.started };
  });
}

function chooseMethod(options: MountOptions, saved: SavedMount | undefined): Method {
  const offered: [Method, ...Method[]] = process.platform === 'darwin' ? ['webdav'] : ['bind', 'davfs2', 'rclone'];
  const { method = saved?.method ?? offered[0], url, listen } = options;
  if (!offered.includes(method)) {
    throw new SkillmountError('usage', `this system has no method ${method}`, `choose from: ${offered.join(', ')}`);
  }
  if (url !== undefined && listen !== undefined) {
    throw new SkillmountError('usage', '--listen is for the local share, and --url for another', 'pass one of them');
  }
  if (method === 'bind' && (url ?? listen) !== undefined) {
    throw new SkillmountError('usage', 'a bind shows the cache, not a share', 'add --method davfs2 or --method rclone');
  }
  return method;
}

async function openShare(
  context: Context,
  method: SavedMount['method'],
  options: MountOptions,
  placed: readonly Placed[],
  saved: SavedMount | undefined,
): Promise<SavedMount> {
  refuseBorrowedHome(context);
  for (const tool of CLIENTS[method].tools(context)) requireTool(tool, context.env);
  // `mount` with no options mounts the same remote share as last time.
  const again = !options.method && !options.listen && saved?.local === false;
  const url = options.url ?? (again ? saved.url : undefined);
  const share = await (url === undefined
    ? openLocalShare(context, options, saved)
    : openRemoteShare(context, url, placed, saved));
  return { method, mountPoint: context.mountPoint, ...share };
}

async function isInPlace(
  context: Context,
  mounted: OwnMount | undefined,
  saved: SavedMount | undefined,
  wanted: SavedMount | undefined,
): Promise<boolean> {
  if (mounted?.method !== (wanted?.method ?? 'bind') || !mounted.options.includes('ro')) return false;
  if (saved?.url !== wanted?.url || saved?.token !== wanted?.token) return false;
  return !(await readMountState(context)).problem;
}

/** Mounts `wanted`, or without it binds the cache. If that fails, nothing stays mounted. */
async function replaceMount(context: Context, old: OwnMount | undefined, wanted?: SavedMount): Promise<void> {
  await release(context, old);
  const target = realPath(context.mountPoint);
  try {
    // Saved first, so that the mount is known for ours even if we are killed now.
    if (wanted) saveMount(context.home, wanted);
    await (wanted ? CLIENTS[wanted.method].attach(context, target, wanted) : attachBind(context, target));
    await confirmMount(context);
  } catch (error) {
    const unstoppable = { ...context, signal: undefined };
    await release(unstoppable, await findOwnMount(unstoppable));
    throw error;
  }
}

async function closeUnusedShares(context: Context, shares: (SavedMount | undefined)[]): Promise<void> {
  const inUse = readSavedMount(context.home)?.url;
  for (const share of shares) if (share?.url !== inUse) await closeShare({ ...context, signal: undefined }, share);
}
