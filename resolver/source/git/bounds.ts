// git has no setting that limits how much a fetch takes in, so we measure its files while it runs.
import { mkdtempSync } from 'node:fs';
import { join } from 'node:path';
import { listIfExists, lstatIfExists } from '../../../support/files.ts';
import { checkLimit, LIMITS } from '../../../support/limits.ts';

/** The limits of one git command, which may download into `gitDir`. */
export function boundsOf(source: string, scratch: string, gitDir: string | undefined) {
  const trace = join(mkdtempSync(join(scratch, 'trace-')), 'packets');
  return {
    env: {
      // git keeps refs in memory, where we cannot count them. Its trace has a line for all that is not content.
      GIT_TRACE_PACKET: trace,
      // Over http, git reads the first answer into one buffer before it traces any of it.
      GIT_ALLOC_LIMIT: String(LIMITS.gitBytes.max),
    },
    check() {
      checkLimit('gitMessageBytes', sizeOf(trace), source);
      if (gitDir) checkLimit('gitBytes', sizeOf(join(gitDir, 'objects')), source);
    },
    /** Names the limit if git has failed for `GIT_ALLOC_LIMIT`. */
    checkMemory(stderr: string) {
      checkLimit('gitBytes', Number(/attempting to allocate (\d+) over limit/.exec(stderr)?.[1]), source);
    },
  };
}

function sizeOf(path: string): number {
  const stats = lstatIfExists(path);
  if (!stats?.isDirectory()) return stats?.size ?? 0;
  return listIfExists(path).reduce((sum, name) => sum + sizeOf(join(path, name)), 0);
}
