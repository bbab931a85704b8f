import { symlinkSync } from 'node:fs';
import { join, relative } from 'node:path';
import { makeFolder, storeOf } from '../../cache/store.ts';
import type { Context } from '../../support/context.ts';
import { unless } from '../../support/error.ts';
import { lstatIfExists, realPath } from '../../support/files.ts';
import { isWindows } from '../../support/platform.ts';

/** Where every link to this set points. Windows has no mount, so there it is the store itself. */
export function setPath(context: Context, set: string): string {
  return join(isWindows ? storeOf(context.home).root : context.mountPoint, 'sets', set);
}

/** Makes the mount point, with the `sets` link that leads to the local store whenever nothing is mounted over it. */
export function prepareMountPoint({ home, mountPoint }: Context): void {
  const link = join(mountPoint, 'sets');
  if (isWindows || lstatIfExists(link)) return;
  makeFolder(mountPoint, 0o755);
  unless(['EEXIST'], () =>
    symlinkSync(relative(realPath(mountPoint), realPath(join(storeOf(home).root, 'sets'))), link),
  );
}
