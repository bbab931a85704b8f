// `serve --pull`: fetching pins from their sources, with the server's own credentials.
import { LRUCache } from 'lru-cache';
import pLimit, { type LimitFunction } from 'p-limit';
import type { Logger } from 'pino';
import { sha256 } from '../../cache/digest.ts';
import { addressOutside } from '../../resolver/fetch/policy.ts';
import { isRemote } from '../../resolver/fetch/sightings.ts';
import { revisionOf } from '../../resolver/fetch/sources.ts';
import type { Pin } from '../../resolver/project/project.ts';
import type { Context } from '../../support/context.ts';
import { recoverable, type SkillmountError } from '../../support/error.ts';
import { isUnder } from '../../support/prefix.ts';
import { groupBy } from '../../support/text.ts';
import { type OpenRevision, openRevision } from './open-revision.ts';

export type Puller = ReturnType<typeof createPuller>;

const DOWNLOADS_AT_ONCE = 4;
const KEPT_OPEN = { max: 32, ttl: 10 * 60_000 };
const FAILURES = { max: 10_000, ttl: 30_000 };

/** One source at one commit. The locks that want it take turns, and the first of them opens it. */
interface Slot {
  inTurn: LimitFunction;
  revision?: OpenRevision;
}

export function createPuller(context: Context, log: Logger, prefixes: readonly string[]) {
  const downloads = pLimit(DOWNLOADS_AT_ONCE);
  const failures = new LRUCache<string, SkillmountError>(FAILURES);
  const closeSlot = (slot: Slot) => slot.inTurn(() => slot.revision?.close());
  const slots = new LRUCache<string, Slot>({
    ...KEPT_OPEN,
    ttlAutopurge: true,
    updateAgeOnGet: true,
    memoMethod: () => ({ inTurn: pLimit(1) }),
    dispose: closeSlot,
  });

  return {
    /** Whether the pin's source is on the list. A folder never is. */
    mayPull: (pin: Pin) => isRemote(pin) && !addressOutside(pin, prefixes),
    /**
     * Fetches the pins that `stillWanted` keeps when their turn comes, and gives the failures by the pins' names.
     * A submodule or a redirect must stay within the asker's `scope` too, or one team could reach another's source by it.
     */
    async pull(pins: readonly Pin[], stillWanted: (pins: Pin[]) => Pin[], scope = prefixes) {
      const allowed = [...prefixes, ...scope].filter((prefix) => isUnder(prefix, prefixes) && isUnder(prefix, scope));
      const failed = new Map<string, SkillmountError>();
      // One lock never takes every download, however many sources it names.
      await pLimit(DOWNLOADS_AT_ONCE - 1).map(groupBy(pins, revisionOf).values(), (group) =>
        pullRevision(group, stillWanted, allowed).catch((error) => {
          for (const { name } of group) failed.set(name, recoverable(error));
        }),
      );
      return failed;
    },
    /** Closes the open sources that do not fit in `bytes` beside those used more recently. Gives the size of the rest. */
    async keepWithin(bytes: number) {
      let kept = 0;
      for (const [key, { revision }] of [...slots.entries()]) {
        const size = (await revision?.size()) ?? 0;
        if (kept + size > bytes) slots.delete(key);
        else kept += size;
      }
      return kept;
    },
    async close() {
      await Promise.all([...slots.values()].map(closeSlot));
      slots.clear();
    },
  };

  function pullRevision(pins: [Pin, ...Pin[]], stillWanted: (pins: Pin[]) => Pin[], allowed: string[]): Promise<void> {
    const [first] = pins;
    // A plain commit is the same for everyone. Anything else may download more as it is read, so it is kept for one list.
    const isPlain = pins.every(({ type, submodules, plugin }) => !(type || submodules || plugin?.source));
    const slot = slots.memo(`${revisionOf(first)} ${isPlain || allowed}`);
    return slot.inTurn(async () => {
      const wanted = stillWanted(pins);
      if (wanted.length === 0) return;
      if (!slot.revision?.isUsable()) {
        await slot.revision?.close();
        slot.revision = await remembering([revisionOf(first), allowed], first, () => downloads(open, first, allowed));
      }
      // A lock with a wrong pin must not fail the other locks of that commit, so this failure has a key of its own.
      const { publish } = slot.revision;
      await remembering([wanted, allowed], first, () => (isPlain ? publish(wanted) : downloads(publish, wanted)));
    });
  }

  async function open(pin: Pin, allowed: string[]): Promise<OpenRevision> {
    const started = Date.now();
    const revision = await openRevision(context, pin, allowed);
    log.info({ source: pin.source, commit: pin.commit, ms: Date.now() - started }, 'pulled');
    return revision;
  }

  async function remembering<T>(subject: unknown, { source, commit }: Pin, action: () => Promise<T>): Promise<T> {
    const key = sha256(JSON.stringify(subject));
    const known = failures.get(key);
    if (known) throw known;
    return action().catch((cause) => {
      const error = recoverable(cause);
      failures.set(key, error);
      log.warn({ source, commit, code: error.code, cause: error.message }, 'cannot pull');
      throw error;
    });
  }
}
