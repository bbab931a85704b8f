import { type Digest, parseSetIndex, type SetEntry, setDigest } from '../../../cache/digest.ts';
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
  throw new SkillmountError(
    'not-found',
    `the share at ${share.url} does not show the set ${set}`,
    'on the server, run skillmount fetch in the project; and check that the token is for this set',
  );
}

/** Caches the `wanted` skills from a share, and gives those that the share lacks. */
export async function fetchFromShare(
  context: Context,
  supplier: ShareSupplier,
  wanted: readonly SetEntry[],
): Promise<SetEntry[]> {
  const copy = await copyAt(supplier.url);
  if (copy) return copy.fetchSkills(context, supplier, wanted);
  const download = (missing: SetEntry[]) => downloadSkills(context, supplier, missing);
  return (await downloadInTurn(context, `${supplier.url} ${setDigest(supplier.skills)}`, wanted, download)) ?? [];
}

/** Nothing is published until every answer has been read to its end and found right. */
function downloadSkills(
  context: Context,
  { url: from, skills }: ShareSupplier,
  wanted: SetEntry[],
): Promise<SetEntry[]> {
  const share = parseShareAddress(context, from);
  return withScratch(cacheOf(context.home), async (scratch) => {
    const pending = new Map(wanted.map(({ digest, name }) => [digest, name]));
    const download: Download = { context, share, scratch, pending, drafts: [] };
    context.report({ type: 'fetch', source: share.url });
    if (!(await downloadInBulk(download, skills))) await (await import('./static.ts')).downloadByFile(download);
    for (const draft of download.drafts) await publishDraft(context, draft);
    return wanted.filter(({ digest }) => pending.has(digest));
  });
}
