import { posix } from 'node:path';
import type { Content } from '../../../cache/draft.ts';
import { SkillmountError } from '../../../support/error.ts';
import { readChunks } from '../../../support/files.ts';
import { decode } from '../../../support/text.ts';
import { createSpool, withoutTopFolder } from '../archive/spool.ts';
import { unpack } from '../archive/unpack.ts';
import { type FileSpec, type Opened, type OpenOptions, refuseRef, type Workplace } from '../spec.ts';
import { readHead } from '../tree.ts';
import { ARCHIVE } from '../urls.ts';
import { accessTo, get, integrityOf, save } from './download.ts';

export function openFile(place: Workplace, spec: OpenOptions<FileSpec>): Promise<Opened> {
  const { source, query } = spec;
  refuseRef(spec);
  place.context.report({ type: 'fetch', source });
  const url = query ? source.replace(/\?.*|$/, () => query) : source;
  return get(accessTo(place.context, spec), url, (body) => save(place.scratch, body, source)).then((file) =>
    openSaved(place, source, file),
  );
}

/** An archive or a SKILL.md that is on this machine already. */
export async function openContent(place: Workplace, source: string, content: Content): Promise<Opened> {
  return openSaved(place, source, await save(place.scratch, content, source));
}

async function openSaved({ context, scratch }: Workplace, source: string, file: string): Promise<Opened> {
  const spool = createSpool(scratch, source, context.signal);
  const path = source.replace(/\?.*/, '').replace(/\/skill\.md$/i, '');
  const ownName = posix.basename(path).replace(ARCHIVE, '').replace(/\.md$/i, '');
  const pinnedBy = { type: 'file', integrity: integrityOf(file) };
  if (/^\s*---/.test(decode(await readHead(readChunks(file), 64)))) {
    const files = [await spool.add('SKILL.md', '100644', readChunks(file))];
    return { ...pinnedBy, rootName: ownName, tree: spool.tree(files) };
  }
  const unpacked = await unpack(spool, file, source);
  if (!unpacked) {
    throw new SkillmountError(
      'not-found',
      `${source} is neither a zip or tar archive nor a SKILL.md that starts with frontmatter`,
      'check the address; a page about a file, or one that asks you to log in, is not the file itself',
    );
  }
  const { top = ownName, files } = withoutTopFolder(unpacked);
  return { ...pinnedBy, rootName: top, tree: spool.tree(files) };
}
