import { symlinkSync } from 'node:fs';
import { join, relative } from 'node:path';
import type { Digest } from '../../cache/digest.ts';
import { AREAS, cacheOf } from '../../cache/layout.ts';
import type { Context } from '../../support/context.ts';
import { ignoring } from '../../support/error.ts';
import { lstatIfExists, realPath } from '../../support/files.ts';
import { excludeFromGit, makeFolder } from '../../support/home.ts';
import { inHome } from '../../support/paths.ts';
import { isWindows } from '../../support/platform.ts';

/** A worktree whose links lead through a mount point. */
export interface Placed {
  root: string;
  set: Digest;
  mountPoint: string;
}

/** Where every link to this set points. Windows has no mount, so there it is the cache itself. */
export function setPath(context: Context, set: Digest): string {
  return join(isWindows ? cacheOf(context.home).root : context.mountPoint, 'sets', set);
}

/** Makes the mount point, with the `sets` link that leads to the local cache whenever nothing is mounted over it. */
export function prepareMountPoint(context: Context): void {
  const { home, mountPoint } = context;
  hideMountPoint(context);
  const link = join(mountPoint, 'sets');
  if (isWindows || lstatIfExists(link)) return;
  makeFolder(mountPoint, 0o755);
  ignoring(['EEXIST'], () =>
    symlinkSync(relative(realPath(mountPoint), realPath(join(cacheOf(home).root, 'sets'))), link),
  );
}

/** A mount would cover a `.gitignore` in the mount point. The default one is hidden with the rest of the home. */
export function hideMountPoint({ home, mountPoint }: Context): void {
  if (!isWindows && mountPoint !== inHome(home, 'mountPoint')) excludeFromGit(mountPoint, AREAS);
}
