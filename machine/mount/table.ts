// The system's mount table. Reading it asks no file system anything, so a mount that hangs cannot hold it up.
import { readFileSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import type { Context } from '../../support/context.ts';
import { ignoring, MISSING } from '../../support/error.ts';
import { realPath } from '../../support/files.ts';

export interface MountEntry {
  /** Where it is mounted, with links resolved. */
  target: string;
  type: string;
  /** A device, or a share's URL without its trailing slash. */
  source: string;
  /** The folder of its file system that a bind shows. */
  root: string;
  options: string[];
}

/** The topmost mount at the mount point. */
export async function findMount(context: Context): Promise<MountEntry | undefined> {
  const { mountPoint } = context;
  const table = await readTable(context);
  const at = (path: string) => table.findLast(({ target }) => target === path);
  // Resolving the mount point's own name may hang on a dead mount, so first only its parent is resolved.
  return at(join(realPath(dirname(mountPoint)), basename(mountPoint))) ?? at(realPath(mountPoint));
}

export async function readTable({ env }: Context): Promise<MountEntry[]> {
  if (process.platform !== 'darwin') {
    return parseMountInfo(ignoring(MISSING, () => readFileSync('/proc/self/mountinfo', 'utf8')) ?? '');
  }
  const { runTool } = await import('./tools.ts');
  return parseBsdTable((await runTool('mount', [], { env })).stdout.toString());
}

/** Linux: `<id> <parent> <device> <root> <target> <options> <tags…> - <type> <source> …`, with octal escapes. */
export function parseMountInfo(text: string): MountEntry[] {
  const plain = (field = '') => field.replace(/\\([0-7]{3})/g, (_, code) => String.fromCharCode(Number(`0o${code}`)));
  return Array.from(
    text.matchAll(/^\d+ \d+ [^ ]+ ([^ ]+) ([^ ]+) ([^ ]+) (?:[^ ]+ )*?- ([^ ]+) ([^ ]*?)\/? /gm),
    ([, root, target, options = '', type = '', source]) => ({
      target: plain(target),
      type,
      source: plain(source),
      root: plain(root),
      options: options.split(','),
    }),
  );
}

/** macOS: `<source> on <target> (<type>, <options…>)`, with no escapes. */
export function parseBsdTable(text: string): MountEntry[] {
  return Array.from(text.matchAll(/^(.+?)\/? on (\/.*) \((.+)\)$/gm), ([, source = '', target = '', words = '']) => {
    const [type = '', ...options] = words.replace('read-only', 'ro').split(', ');
    // /Users is a firmlink into the data volume, and the table may use either name.
    return { target: target.replace(/^\/System\/Volumes\/Data(?=\/)/, ''), type, source, root: '/', options };
  });
}
