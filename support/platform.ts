// What differs between platforms, apart from the mount methods and service managers, which are each one platform's.
import { renameSync, symlinkSync } from 'node:fs';
import { slashed, unlinkIfExists } from './files.ts';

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

/** An absolute path as a glob in a Claude Code rule, where `C:\x` is written `/c/x`. */
export function asRulePath(path: string): string {
  const portable = isWindows ? slashed(path).replace(/^(\w):/, (_, drive: string) => `/${drive.toLowerCase()}`) : path;
  return portable.replace(/[*?[\]\\]/g, '\\$&');
}
