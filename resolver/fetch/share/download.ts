import { type Digest, isDigest, parseSetIndex, type SetEntry, setDigest } from '../../../cache/digest.ts';
import { cacheOf, withScratch } from '../../../cache/layout.ts';
import { publishDraft } from '../../../cache/repair.ts';
import type { Context } from '../../../support/context.ts';
import { SkillmountError } from '../../../support/error.ts';
import { copyAt } from '../copies.ts';
import type { ShareSupplier } from '../suppliers.ts';
import { downloadInTurn } from '../turn.ts';
import { downloadInBulk } from './bulk.ts';
import { type Download, getIndex } from './receive.ts';
import { parseShareAddress } from './request.ts';

/** The skills of a set that is known by its digest alone. */
export async function downloadSetIndex(context: Context, from: string, set: Digest): Promise<SetEntry[]> {
  const copy = await copyAt(from);
  const found = await copy?.setIndex(context, from, set);
  if (found) return found;
  if (copy)
    throw new SkillmountError('not-found', `${from} lacks the set ${set}`, 'put it there with skillmount export');
  const share = parseShareAddress(context, from);
  const index = await getIndex({ context, share }, set);
  if (index !== undefined) return parseSetIndex(index, set);
  const own = setOfToken(share.token ?? '');
  if (own && own !== set) {
    const message = `the token for the share at ${share.url} is for another set, sha256:${own}`;
    throw new SkillmountError('denied', message, `on the server, run: skillmount token --set ${set}`);
  }
  throw new SkillmountError(
    'not-found',
    `the share at ${share.url} does not show the set ${set}`,
    'on the server, run skillmount fetch in the project; and check that the token covers this set',
  );
}

/** Sends the supplier's pins to its share, once, and keeps the answer on the supplier. Throws if the share refuses. */
export async function consultShare(context: Context, supplier: ShareSupplier, isWarm: boolean): Promise<void> {
  const { url, mounted, pins } = supplier;
  if (!pins?.length || 'answer' in supplier || copyAt(url)) return;
  const share = { ...parseShareAddress(context, url, mounted?.token), caFile: mounted?.caFile };
  supplier.answer = await (await import('./ask.ts')).askForSet(context, share, pins, isWarm);
}

/** Caches the `wanted` skills from a share, and gives those that the share lacks. */
export async function fetchFromShare(
  context: Context,
  supplier: ShareSupplier,
  wanted: readonly SetEntry[],
): Promise<SetEntry[]> {
  const copy = await copyAt(supplier.url);
  if (copy) return copy.fetchSkills(context, supplier, wanted);
  await consultShare(context, supplier, false);
  const withheld = new Set(supplier.answer?.lacking);
  const offered = wanted.flatMap(({ name, digest }) => (withheld.has(name) ? [] : { name, digest }));
  const download = (missing: SetEntry[]) => downloadSkills(context, supplier, missing);
  const lacking = await downloadInTurn(context, `${supplier.url} ${setDigest(supplier.skills)}`, offered, download);
  return [...wanted.filter(({ name }) => withheld.has(name)), ...(lacking ?? [])];
}

/** A token says in the open which set it is for: a set token in its first part, and a named token in its second. */
function setOfToken(token: string): string | undefined {
  const [first = '', second = ''] = token.split('.');
  return isDigest(first) ? first : /"set":"(\w{64})"/.exec(Buffer.from(second, 'base64url').toString())?.[1];
}

/** Nothing is published until every answer has been read to its end and found right. */
function downloadSkills(
  context: Context,
  { url: from, skills, answer }: ShareSupplier,
  wanted: SetEntry[],
): Promise<SetEntry[]> {
  const share = parseShareAddress(context, from);
  return withScratch(cacheOf(context.home), async (scratch) => {
    const pending = new Map(wanted.map(({ digest, name }) => [digest, name]));
    const download: Download = { context, share, scratch, pending, drafts: [] };
    context.report({ type: 'fetch', source: share.url });
    // The lock goes along, since behind a load balancer this request may reach a replica that has not seen it.
    const withLock = { ...download, share: { ...share, lock: answer?.lock } };
    if (!(await downloadInBulk(withLock, skills))) await (await import('./static.ts')).downloadByFile(download);
    for (const draft of download.drafts) await publishDraft(context, draft);
    return wanted.filter(({ digest }) => pending.has(digest));
  });
}
