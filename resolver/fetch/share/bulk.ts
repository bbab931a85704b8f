import { readTar } from '../../../cache/archive.ts';
import { isDigest, type SetEntry, setDigest } from '../../../cache/digest.ts';
import { hasCode } from '../../../support/error.ts';
import { byName } from '../../../support/text.ts';
import { get } from './get.ts';
import { gunzipped } from './gunzip.ts';
import { type Arrival, type Download, finishSkill, receiveFile, receiveIndex, startSkill, untrue } from './receive.ts';
import { brokeOff } from './request.ts';

/** As many digests as fit in the 8 KiB that proxies allow a request line. */
const BATCH = 100;
const GZIP = 'application/gzip';

/** Takes the pending skills that the share has: in one request where it has their set. False from a static server. */
export async function downloadInBulk(download: Download, skills: readonly SetEntry[]): Promise<boolean> {
  const { pending } = download;
  if (pending.size === 0 || (await ask(download, () => setQuery(skills, pending)))) return true;
  const digests = [...pending.keys()];
  for (let at = 0; at < digests.length; at += BATCH) {
    const batch = digests.slice(at, at + BATCH);
    if (!(await ask(download, () => `skills=${batch.filter((digest) => pending.has(digest)).join(',')}`))) return false;
  }
  return true;
}

/** A retry calls `query` again, and so asks only for what is still pending. */
async function ask(download: Download, query: () => string): Promise<boolean | undefined> {
  try {
    return await get(
      download,
      () => `/-/bulk?${query()}`,
      async (body, { headers: { 'content-type': type } }) =>
        !type?.startsWith('text/') && unpack(download, type === GZIP ? gunzipped(download, body) : body),
      { accept: `${GZIP}, application/x-tar` },
    );
  } catch (error) {
    // Some static hosts answer an unknown path with a page, as above, some with a redirect, some with a refusal.
    if (hasCode(error, 'not-found', 'denied')) return false;
    throw error;
  }
}

/** `want` has a bit for each line of the set's index, the lowest bit of each byte first. */
function setQuery(skills: readonly SetEntry[], pending: Download['pending']): string {
  const set = `set=${setDigest(skills)}`;
  if (pending.size === skills.length) return set;
  const unasked = new Set(pending.keys());
  const want = Buffer.alloc(Math.ceil(skills.length / 8));
  for (const [line, { digest }] of skills.toSorted(byName).entries()) {
    if (unasked.delete(digest)) want[line >> 3] = want.readUInt8(line >> 3) | (1 << (line & 7));
  }
  return `${set}&want=${want.toString('base64url')}`;
}

async function unpack(download: Download, body: AsyncIterable<Buffer>): Promise<true> {
  let skill: Arrival | undefined;
  const cutShort = () => brokeOff(download.share);
  for await (const { name, content, isFolder } of readTar(body, (what) => untrue(download, what), cutShort)) {
    if (isFolder) throw untrue(download, `an entry that is not a file: ${name.slice(0, 200)}`);
    const file = skill?.files[skill.draft.files.length];
    const digest = name.slice('index/'.length);
    if (skill && file && name === `skills/${skill.digest}/${file.path}`) {
      await receiveFile(download, skill.draft, file, content);
      if (skill.draft.files.length < skill.files.length) continue;
      finishSkill(download, skill);
      skill = undefined;
    } else if (!skill && name === `index/${digest}` && isDigest(digest) && download.pending.has(digest)) {
      skill = startSkill(download, digest, await receiveIndex(download, digest, content));
    } else {
      throw untrue(download, `an entry that was not asked for: ${name.slice(0, 200)}`);
    }
  }
  if (skill) throw cutShort();
  return true;
}
