import { createHash } from 'node:crypto';
import { join } from 'node:path';
import { ignoring, MISSING, SkillmountError } from '../support/error.ts';
import { readChunks } from '../support/files.ts';
import type { FileEntry } from './digest.ts';

/**
 * The content of `file` in the skill folder `folder`, checked against the index as it is read. The last piece is held
 * back until the hash is known, so whoever receives every byte has received the right ones.
 */
export function* readVerified(folder: string, file: FileEntry): Generator<Buffer> {
  const path = join(folder, file.path);
  const chunks = readChunks(path);
  const hash = createHash('sha256');
  let held: Buffer | undefined;
  let size = 0;
  try {
    for (;;) {
      const next = ignoring([...MISSING, 'EISDIR'], () => chunks.next());
      if (!next) throw damaged(path);
      if (next.done) break;
      size += next.value.length;
      if (size > file.size) throw damaged(path);
      if (held) yield held;
      held = next.value;
      hash.update(held);
    }
  } finally {
    chunks.return(undefined);
  }
  if (hash.digest('hex') !== file.hash) throw damaged(path);
  if (held) yield held;
}

export function damaged(path: string): SkillmountError {
  return new SkillmountError('integrity', `${path} does not match its digest`, 'run: skillmount verify --repair');
}
