import { slashed } from './files.ts';

export const isWindows = process.platform === 'win32';

/** An absolute path as a glob in a Claude Code rule, where `C:\x` is written `/c/x`. */
export function asRulePath(path: string): string {
  const portable = isWindows ? slashed(path).replace(/^(\w):/, (_, drive: string) => `/${drive.toLowerCase()}`) : path;
  return portable.replace(/[*?[\]\\]/g, '\\$&');
}
