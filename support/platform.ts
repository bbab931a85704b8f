// What differs between platforms, apart from the mount methods and service managers, which are each one platform's.
import { renameSync, symlinkSync } from 'node:fs';
import { unlinkIfExists } from './files.ts';

export const isWindows = process.platform === 'win32';

/** Makes `path` a link to the folder `target`. A link that is there already is replaced by one rename, of `temporary`. */
export function replaceLink(path: string, target: string, temporary: string): void {
  unlinkIfExists(temporary);
  // A junction needs no privilege on Windows. Other systems ignore the type.
  symlinkSync(target, temporary, 'junction');
  // Windows cannot rename over a junction, so there the link is absent for a moment.
  if (isWindows) unlinkIfExists(path);
  renameSync(temporary, path);
}
