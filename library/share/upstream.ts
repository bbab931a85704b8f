// `serve --from`: the share or registry behind a replica.
import { setTimeout as sleep } from 'node:timers/promises';
import { LRUCache } from 'lru-cache';
import type { Logger } from 'pino';
import { withClaim } from '../../cache/claims.ts';
import { type Digest, isDigest } from '../../cache/digest.ts';
import { rememberBlocks } from '../../resolver/fetch/blocks.ts';
import { copyAt } from '../../resolver/fetch/copies.ts';
import { fetchSet } from '../../resolver/fetch/set.ts';
import { bareDigest, textsOf } from '../../resolver/fetch/share/ask.ts';
import { downloadSetIndex } from '../../resolver/fetch/share/download.ts';
import { getJson } from '../../resolver/fetch/share/get.ts';
import { parseShareAddress, type ShareAddress } from '../../resolver/fetch/share/request.ts';
import { recordVouched, type Sighting } from '../../resolver/fetch/sightings.ts';
import type { Context } from '../../support/context.ts';
import { hasCode } from '../../support/error.ts';

export type Upstream = Awaited<ReturnType<typeof openUpstream>>;

/** How often a replica asks for new blocks and revocations, and how long it remembers that a set was not there. */
const REFRESH_MS = 5000;
/** How long a share may stay silent when it did not answer the last request for its blocks either. */
const DOWN_TIMEOUT_MS = 2000;

/** Gives nothing for a registry or a folder, which has no policy and knows no sources. */
export function parseUpstream(context: Context, url: string): ShareAddress | undefined {
  return copyAt(url) ? undefined : parseShareAddress(context, url);
}

/** Resolves once the share behind has been asked for its blocks, so that a new replica never serves without them. */
export async function openUpstream(own: Context, log: Logger, url: string, onGrowth?: () => void) {
  const share = parseUpstream(own, url);
  const isDown = share && (await followBlocks(own, log, share));
  // A client tries again by itself, and would wait for all our attempts in each of its own. One retry is left for a kept
  // connection that the other end has closed.
  const forClient = (): Context =>
    isDown?.() ? { ...own, retries: 0, timeout: Math.min(own.timeout, DOWN_TIMEOUT_MS) } : { ...own, retries: 1 };
  // Each digest that is asked for in vain would otherwise cost a request to the share behind.
  const tried = new LRUCache<Digest, true>({ max: 10_000, ttl: REFRESH_MS });
  const copy = async (set: Digest) => {
    const context = forClient();
    const entries = await downloadSetIndex(context, url, set);
    if (share) await copySightings(context, share, set);
    // The caller asks by digest and makes no claim about sources, so `allow_sources` has nothing to check.
    const suppliers = [{ kind: 'share', skills: entries, url } as const];
    await withClaim(context, [set, ...entries.map(({ digest }) => digest)], () =>
      fetchSet(context, { entries, suppliers }),
    );
    onGrowth?.();
  };
  const copySet = async (set: Digest) => {
    if (tried.has(set)) return;
    await copy(set).catch((error) => {
      // What is not there, is not a set, or is blocked all get the same 404.
      if (!hasCode(error, 'not-found', 'integrity', 'denied')) throw error;
      if (error.code !== 'not-found') log.warn({ set, code: error.code }, error.message);
    });
    tried.set(set, true);
  };
  return { url, isShare: share !== undefined, forClient, copySet };
}

/** A source token works on a replica only for the skills whose sources the replica has been told. */
async function copySightings(context: Context, share: ShareAddress, set: Digest): Promise<void> {
  const { skills } = (await getJson({ context, share }, `/-/sets/${set}.json`)) ?? {};
  const sightings = (Array.isArray(skills) ? skills : []).flatMap((skill) => {
    const digest = bareDigest(String(skill?.digest));
    return isDigest(digest) ? textsOf(skill.sources).map((address): Sighting => [digest, address]) : [];
  });
  recordVouched(context, sightings);
}

/** Gives a function that says whether the last request failed. */
async function followBlocks(context: Context, log: Logger, share: ShareAddress): Promise<() => boolean> {
  const { signal } = context;
  const client = { context: { ...context, timeout: Math.min(context.timeout, REFRESH_MS) }, share };
  let isDown = false;
  const refresh = async () => {
    try {
      const facts = await getJson(client, '/-/policy', 'never');
      if (facts)
        rememberBlocks(context, share.url, [...textsOf(facts.blocked).map(bareDigest), ...textsOf(facts.revoked)]);
      isDown = false;
    } catch (error) {
      if (!isDown && !signal?.aborted) log.warn({ cause: (error as Error).message }, 'cannot hear of new blocks');
      isDown = true;
    }
  };
  await refresh();
  void (async () => {
    while (await sleep(REFRESH_MS, true, { signal, ref: false }).catch(() => false)) await refresh();
  })();
  return () => isDown;
}
