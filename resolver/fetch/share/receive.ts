// The share is not trusted. An index counts once it hashes to the digest that was asked for, and from then on it says
// which files there are, how long each is and what it hashes to. Nothing else that the share says is used.

import { join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { type Digest, type FileEntry, parseSkillIndex, sha256, totalSize } from '../../../cache/digest.ts';
import { addFile, type Content, createDraft, type Draft } from '../../../cache/draft.ts';
import { SkillmountError } from '../../../support/error.ts';
import { unlinkIfExists } from '../../../support/files.ts';
import { LIMITS, measured } from '../../../support/limits.ts';
import { type Client, get } from './get.ts';

export interface Download extends Client {
  scratch: string;
  /** The names of the skills still to come, by digest. */
  pending: Map<Digest, string>;
  /** Skills that have arrived whole, and wait to be published. */
  drafts: Draft[];
}

/** A skill whose index has arrived. */
export type Arrival = ReturnType<typeof startSkill>;

export function getIndex(client: Client, digest: Digest): Promise<string | undefined> {
  return get(client, `/index/${digest}`, (body) => receiveIndex(client, digest, body));
}

export async function receiveIndex(client: Client, digest: Digest, content: Content): Promise<string> {
  const subject = `index/${digest}`;
  const index = await buffer(atMost(LIMITS.indexBytes.max, content, client, subject));
  if (sha256(index) !== digest) throw untrue(client, `wrong bytes for ${subject}`);
  return index.toString();
}

export function startSkill({ scratch, pending }: Download, digest: Digest, index: string) {
  const name = pending.get(digest) ?? digest;
  const files = parseSkillIndex(index, name);
  const paths = files.map(({ path }) => path);
  return { digest, files, draft: createDraft(scratch, name, paths) };
}

/** Adds a file to its draft. One that breaks off is taken out again, so that it can be retried. */
export async function receiveFile(client: Client, draft: Draft, file: FileEntry, content: Content): Promise<FileEntry> {
  const subject = `${draft.name}/${file.path}`;
  const received = await addFile(draft, file, atMost(file.size, content, client, subject)).catch((error) => {
    unlinkIfExists(join(draft.folder, file.path));
    draft.size = totalSize(draft.files);
    throw error;
  });
  if (received.hash !== file.hash || received.size !== file.size) throw untrue(client, `wrong bytes for ${subject}`);
  return received;
}

export function finishSkill({ context, share, pending, drafts }: Download, { digest, draft }: Arrival): void {
  pending.delete(digest);
  drafts.push(draft);
  const detail = `${drafts.length} of ${drafts.length + pending.size} skills`;
  context.report({ type: 'fetch', source: share.url, detail });
}

export function untrue({ share }: Client, what: string): SkillmountError {
  return new SkillmountError(
    'integrity',
    `the share at ${share.url} sent ${what}`,
    'nothing from it was kept. Check the address, and run on the server: skillmount verify --repair',
  );
}

function atMost(limit: number, content: Content, client: Client, subject: string): AsyncGenerator<Buffer> {
  return measured(content, (size) => {
    if (size > limit) throw untrue(client, `too many bytes for ${subject}`);
  });
}
