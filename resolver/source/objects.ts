// Reading trees and blobs out of a repository on this machine. Blobs are raw: a checkout or `git archive` would apply
// line-ending, filter and export rules, and so give another digest.
import type { Readable } from 'node:stream';
import { byteReader } from '../../support/byte-reader.ts';
import type { Context } from '../../support/context.ts';
import { SkillmountError } from '../../support/error.ts';
import { type GitOptions, git } from '../../support/git.ts';
import { pause } from '../../support/pause.ts';
import { type Blob, type Listed, listingCounter } from './tree.ts';

/**
 * Runs `ls-tree -r -t -z` or `ls-files -s -z`. The listing is counted as it comes, folders too: a tiny repository can
 * list without end.
 */
export async function listFiles(context: Context, args: string[], options: GitOptions): Promise<Listed[]> {
  const files: Listed[] = [];
  const count = listingCounter('the source');
  const consume = async (stdout: Readable) => {
    let rest = '';
    for await (const text of stdout.setEncoding('utf8')) {
      const lines = (rest + text).split('\0');
      rest = lines.pop() ?? '';
      await pause();
      for (const line of lines) {
        const [, mode = '', id = '', path = ''] = /^(\d+) (?:\w+ )?([0-9a-f]{40,})(?: \d)?\t(.*)$/s.exec(line) ?? [];
        count(path);
        if (mode !== '040000') files.push({ mode, id, path });
      }
    }
  };
  await git(context, args, { ...options, consume });
  return files;
}

/** Streams objects out of one `cat-file`. `visit` gets each under the name that it was asked by; a missing one is skipped. */
export async function readObjects(
  context: Context,
  names: readonly string[],
  options: GitOptions,
  visit: (blob: Blob) => Promise<void>,
): Promise<void> {
  if (names.length === 0) return;
  const consume = async (stdout: Readable) => {
    const reader = byteReader(stdout, lacking);
    for (const id of names) {
      const size = Number(/^[0-9a-f]+ \w+ (\d+)$/.exec(await reader.line())?.[1]);
      if (Number.isNaN(size)) continue;
      await visit({ id, size, content: reader.body(size) });
      await reader.line();
      // Not before the first read: Node discards the output of a program that ends while nothing is reading it.
      await pause();
    }
  };
  await git(context, ['cat-file', '--batch', '--buffer'], { ...options, input: `${names.join('\n')}\n`, consume });
}

/** As {@link readObjects}, for blobs that a listing has promised. */
export async function readBlobs(
  context: Context,
  ids: readonly string[],
  options: GitOptions,
  visit: (blob: Blob) => Promise<void>,
): Promise<void> {
  let seen = 0;
  await readObjects(context, ids, options, (blob) => {
    seen++;
    return visit(blob);
  });
  if (seen < ids.length) throw lacking();
}

function lacking(): SkillmountError {
  return new SkillmountError('git', 'the repository lists a file whose content it lacks', 'run git fsck on it');
}
