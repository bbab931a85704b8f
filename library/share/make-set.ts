// `POST /-/sets`: from a client's lock to a published set. Knowing a digest grants nothing, so every answer is the same
// whether or not the cache holds a skill that the client's token does not cover.
import { LRUCache } from 'lru-cache';
import pLimit from 'p-limit';
import type { Logger } from 'pino';
import { withClaim } from '../../cache/claims.ts';
import { prefixed, setDigest, sha256 } from '../../cache/digest.ts';
import { cacheOf, has } from '../../cache/layout.ts';
import { missingFrom } from '../../cache/missing.ts';
import { blockedAmong, blockedError, digestsOf } from '../../resolver/fetch/blocks.ts';
import { addressOutside } from '../../resolver/fetch/policy.ts';
import { fetchSet } from '../../resolver/fetch/set.ts';
import { LockRefused } from '../../resolver/fetch/share/ask.ts';
import { consultShare, fetchFromShare } from '../../resolver/fetch/share/download.ts';
import { isRemote } from '../../resolver/fetch/sightings.ts';
import type { ShareSupplier } from '../../resolver/fetch/suppliers.ts';
import { type Pin, upstreamOf } from '../../resolver/project/project.ts';
import { parsePins } from '../../resolver/project/yaml-thread.ts';
import { noteChange } from '../../server/changes.ts';
import type { Contents } from '../../server/contents.ts';
import type { Scope } from '../../server/scope.ts';
import type { Outcome, Supply } from '../../server/supply.ts';
import type { Context } from '../../support/context.ts';
import { explain, hasCode, recoverable, SkillmountError, UNWRITABLE } from '../../support/error.ts';
import { checkLimit } from '../../support/limits.ts';
import { pause } from '../../support/pause.ts';
import type { SharePolicy } from './follow-policy.ts';
import type { Puller } from './pull.ts';
import { lacks, mismatch, notAllowed, otherSet, outsideToken, refusal } from './refusals.ts';
import type { Upstream } from './upstream.ts';

export interface SetMaker {
  context: Context;
  log: Logger;
  policy: SharePolicy;
  puller: Puller;
  upstream: Upstream | undefined;
  onGrowth?: () => void;
}

export function createSetMaker(maker: SetMaker): Supply['makeSet'] {
  // Many jobs send the same lock, and parsing it is most of the work of answering them.
  const parsed = new LRUCache<string, Pin[]>({ maxSize: 20_000, sizeCalculation: ({ length }) => length + 1 });
  // A large lock is parsed in a thread of its own, and each thread takes memory.
  const parsers = pLimit(2);
  const parse = async (lock: Buffer, key: string) => {
    const pins = parsed.get(key) ?? (await parsePins(maker.context, lock, 'the lock'));
    if (pins.length === 0) throw new SkillmountError('usage', 'the lock has no skills', 'send a lock as the body');
    parsed.set(key, pins);
    return pins;
  };
  const answer: Supply['makeSet'] = async (lock, scope, contents) => {
    const key = sha256(lock);
    const pins = parsed.get(key) ?? (await parsers(parse, lock, key).catch(recoverable));
    if (pins instanceof Error) return refusal(400, pins);
    const refused = refuse(maker, pins, scope);
    if (refused) return refused;
    const set = setDigest(pins);
    // With `intact`, each skill is hashed once for this lock, and not again when the set is linked.
    const context = { ...(maker.upstream?.forClient() ?? maker.context), intact: new Set<string>() };
    const make = () => gather({ ...maker, context }, pins, scope, contents);
    // Most jobs ask for a set that is there, and nothing is written for them that `gc` could take.
    return contents.shows(scope, 'sets', set) ? make() : withClaim(context, [set, ...pins.flatMap(digestsOf)], make);
  };
  return async (lock, scope, contents) => {
    const outcome = await answer(lock, scope, contents);
    // The server's own line for a refusal has the client's address, but neither the token nor the cause.
    if (outcome.status === 403)
      maker.log.warn({ token: scope.name, code: outcome.error.code, cause: outcome.error.message }, 'refused a lock');
    return outcome;
  };
}

/** The refusals that need nothing fetched. */
function refuse({ context, policy }: SetMaker, pins: Pin[], { sources, set }: Scope): Outcome | undefined {
  const { allow_sources: allowed } = policy.settings();
  for (const pin of pins) {
    const foreign = sources && isRemote(pin) && addressOutside(pin, sources);
    if (foreign) return refusal(403, outsideToken(pin, foreign, sources));
    const outside = allowed && addressOutside(pin, allowed);
    if (outside) return refusal(403, notAllowed(pin, outside));
  }
  const skills = blockedAmong(context, pins);
  if (skills.length > 0) {
    const blocked = [setDigest(pins), ...skills.flatMap(digestsOf)].filter((digest) => policy.blocked().has(digest));
    return { ...refusal(403, blockedError(skills, 'the share')), blocked: blocked.map(prefixed) };
  }
  // This is a 404, because the token's own set may still hold some of these skills, and the sources the rest.
  return set && set !== setDigest(pins) ? refusal(404, otherSet(set, setDigest(pins))) : undefined;
}

async function gather(maker: SetMaker, pins: Pin[], scope: Scope, contents: Contents): Promise<Outcome> {
  const { context, policy } = maker;
  const cache = cacheOf(context.home);
  const remote = pins.filter(isRemote).map(upstreamOf);
  const failures = await fetchPins(maker, pins, remote, scope).catch((error) => {
    if (error instanceof LockRefused) return error;
    throw error;
  });
  await pause();
  noteChange();
  // The share behind may have just told of a block.
  if (failures instanceof Error) return refuse(maker, pins, scope) ?? refusal(403, failures);
  const { confirms } = policy.sightings();
  const untrue = remote.find((pin) => failures.get(pin.name)?.code === 'integrity' && !confirms(pin));
  if (untrue) return refusal(403, mismatch(untrue));

  const isCovered = ({ digest }: Pin) => has(cache, 'skills', digest) && (scope.set || contents.covers(scope, digest));
  const isUsable = (pin: Pin) => isCovered(pin) && (!policy.settings().allow_sources || confirms(pin));
  const unconfirmed = remote.filter((pin) => !confirms(pin)).map(({ name }) => name);
  // A folder's skill or a patched one is in the set only if someone has put it in this cache by hand.
  const members = new Set(pins.filter(isUsable));
  const wanted = new Set(pins.filter((pin) => !members.has(pin)).map(({ name }) => name));
  const lacking = remote.filter((pin) => wanted.has(pin.name) && !isUsable(pin));
  if (lacking.length > 0 || members.size === 0) {
    const error = lacks(lacking.length > 0 ? lacking : pins, failures, maker.puller.mayPull, maker.upstream);
    return { ...refusal(404, error), lacking: [...wanted], unconfirmed };
  }
  await pause();
  const failure = await publish(maker, [...members], contents);
  if (failure) return { ...refusal(404, failure), unconfirmed };
  return { status: 200, set: setDigest([...members]), omitted: [...wanted], unconfirmed };
}

/** Asks the share behind, and then the sources. Gives the failures of the sources, by the names of their pins. */
async function fetchPins(maker: SetMaker, pins: Pin[], remote: Pin[], scope: Scope) {
  const { context, policy, puller, upstream } = maker;
  const cache = cacheOf(context.home);
  const isAbsent = ({ digest }: Pin) => !has(cache, 'skills', digest);
  // A published set is not hashed again for each job, since every file is checked as it is sent.
  const missing = has(cache, 'sets', setDigest(pins)) ? [] : await missingFrom(context, remote);
  const damaged = new Set(missing.filter(({ damaged }) => damaged).map(({ digest }) => digest));
  for (const { digest } of remote) if (!damaged.has(digest)) context.intact?.add(digest);
  if (upstream) {
    const supplier: ShareSupplier = { kind: 'share', skills: pins, pins, url: upstream.url };
    const wanted = [...missing, ...pins.filter((pin) => (pin.patch || !isRemote(pin)) && isAbsent(pin))];
    await consultShare(context, supplier, missing.length === 0);
    const isServed = missing.length > 0 || supplier.answer;
    if (wanted.length > 0 && isServed) await fetchFromShare(context, supplier, wanted);
  }
  const stillWanted = (group: Pin[]) => {
    noteChange();
    const { confirms } = policy.sightings();
    return group.filter((pin) => isAbsent(pin) || damaged.has(pin.digest) || !confirms(pin));
  };
  await pause();
  const toPull = stillWanted(remote).filter(puller.mayPull);
  const pulled = await puller.pull(toPull, stillWanted, scope.sources);
  if (missing.length > 0 || toPull.length > 0) maker.onGrowth?.();
  return pulled;
}

/** Gives the reason if the set cannot be made here. Its skills can then still be had one by one. */
async function publish({ context }: SetMaker, entries: Pin[], contents: Contents) {
  if (has(contents.cache, 'sets', setDigest(entries))) return undefined;
  try {
    // A lock could name one large skill ten thousand times, and a set has a link for each file.
    const links = entries.reduce((sum, { digest }) => sum + contents.skill(digest).files.length, 0);
    checkLimit('sourceEntries', links, 'the set');
    await fetchSet(context, { entries, suppliers: [] });
    return undefined;
  } catch (error) {
    if (hasCode(error, 'limit')) return error as SkillmountError;
    if (!hasCode(error, ...UNWRITABLE)) throw explain(error);
    return new SkillmountError('not-found', 'the share cannot write to its cache', 'run skillmount fetch there');
  }
}
