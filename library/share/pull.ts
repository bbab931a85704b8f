// `serve --pull`: fetching pins from their sources, with the server's own credentials.
//
// Many locks take different skills from one commit. So a source is downloaded whole, once, and then stays open for a
// while, and each lock's pins are built from that copy.
import { LRUCache } from 'lru-cache';
import pLimit from 'p-limit';
import type { Logger } from 'pino';
import { sha256 } from '../../cache/digest.ts';
import { cacheOf, withScratch } from '../../cache/layout.ts';
import { addressOutside } from '../../resolver/fetch/policy.ts';
import { addressesOf } from '../../resolver/fetch/sightings.ts';
import { publishPins, revisionOf, withRevision } from '../../resolver/fetch/sources.ts';
import type { Pin } from '../../resolver/project/project.ts';
import type { OpenSource } from '../../resolver/source/open.ts';
import type { Context } from '../../support/context.ts';
import { recoverable, SkillmountError } from '../../support/error.ts';
import { isUnder } from '../../support/prefix.ts';
import { groupBy } from '../../support/text.ts';

export interface Puller {
  /** Whether the pin's source is on the list. A folder never is. */
  mayPull(pin: Pin): boolean;
  /**
   * Fetches the pins for which `isWanted` still holds when their turn comes, and gives the failures by the pins' names.
   * A submodule or a redirect must stay within the asker's `scope` too, or one team could reach another's source by it.
   */
  pull(
    pins: readonly Pin[],
    isWanted: (pin: Pin) => boolean,
    scope?: readonly string[],
  ): Promise<Map<string, SkillmountError>>;
  close(): Promise<void>;
}

const DOWNLOADS_AT_ONCE = 4;
const TIME_LIMIT_MS = 5 * 60_000;
const KEPT_OPEN = { max: 32, ttl: 10 * 60_000 };
const FAILURES = { max: 10_000, ttl: 30_000 };

/** One source at one commit. Its jobs run one after another. */
interface Revision {
  run(allowed: string[], job: (open: () => Promise<OpenSource>, context: Context) => Promise<void>): Promise<void>;
  close(): Promise<void>;
}

export function createPuller(context: Context, log: Logger, prefixes: readonly string[]): Puller {
  const location = { root: context.home };
  const downloads = pLimit(DOWNLOADS_AT_ONCE);
  const failures = new LRUCache<string, SkillmountError>(FAILURES);
  const closing = new Set<Promise<void>>();
  const revisions = new LRUCache<string, Revision>({
    ...KEPT_OPEN,
    ttlAutopurge: true,
    updateAgeOnGet: true,
    dispose(revision) {
      const closed = revision.close().finally(() => closing.delete(closed));
      closing.add(closed);
    },
  });

  function pullRevision(pins: [Pin, ...Pin[]], isWanted: (pin: Pin) => boolean, allowed: string[]): Promise<void> {
    // A plain commit is the same for everyone. Anything else may download more as it is read, so it is kept for one list.
    const isPlain = pins.every(({ type, submodules, plugin }) => !(type || submodules || plugin?.source));
    const key = `${revisionOf(pins[0])} ${isPlain || allowed}`;
    const revision = revisions.get(key) ?? createRevision(pins[0]);
    revisions.set(key, revision);
    return revision.run(allowed, async (open, within) => {
      const wanted = pins.filter(isWanted);
      if (wanted.length === 0) return;
      // A lock with a wrong pin must not fail the other locks of that commit, so the two failures have separate keys.
      const opened = await remembering(`${key} ${allowed}`, pins[0], open);
      await remembering(sha256(JSON.stringify([wanted, allowed])), pins[0], () =>
        withScratch(cacheOf(context.home), (scratch) => publishPins(within, location, { ...opened, scratch }, wanted)),
      );
    });
  }

  async function remembering<T>(key: string, { source, commit }: Pin, action: () => Promise<T>): Promise<T> {
    const known = failures.get(key);
    if (known) throw known;
    return action().catch((cause) => {
      const error = recoverable(cause);
      failures.set(key, error);
      log.warn({ source, commit, code: error.code, cause: error.message }, 'cannot pull');
      throw error;
    });
  }

  function createRevision(pin: Pin): Revision {
    let queue: Promise<unknown> = Promise.resolve();
    let current = begin([]);
    function begin(allowed: string[]) {
      const timer = new AbortController();
      const signal = AbortSignal.any([timer.signal, ...(context.signal ? [context.signal] : [])]);
      // With `allow_sources` set, the code that opens a source follows no redirect that leaves the list.
      const within: Context = { ...context, signal, settings: { ...context.settings, allow_sources: allowed } };
      return { within, timer, held: undefined as Held | undefined };
    }
    const open = async () => {
      current.held ??= await downloads(() => timed(current.timer, () => hold(current.within, pin)));
      return current.held.opened;
    };
    const reset = async (allowed: string[] = []) => {
      const { held } = current;
      current = begin(allowed);
      await held?.release();
    };
    const enqueue = (job: () => Promise<void>) => {
      const done = queue.then(job);
      queue = done.catch(() => {});
      return done;
    };
    return {
      run: (allowed, job) =>
        enqueue(async () => {
          // Until the source is open, each job starts afresh, with the settings as they are now.
          if (!current.held || current.timer.signal.aborted) await reset(allowed);
          await job(open, current.within);
        }),
      close: () => enqueue(reset),
    };
  }

  /** Opens a source, and keeps it open until it is released. */
  function hold(within: Context, pin: Pin): Promise<Held> {
    const started = Date.now();
    return new Promise((resolve, reject) => {
      const keep = (opened: OpenSource) =>
        new Promise<void>((end) => {
          log.info({ source: pin.source, commit: pin.commit, ms: Date.now() - started }, 'pulled');
          resolve({ opened, release: () => Promise.resolve(end()).then(() => closed) });
        });
      const closed: Promise<void> = withRevision(within, location, pin, keep, { whole: true }).catch(reject);
    });
  }

  return {
    mayPull: (pin) => addressesOf(pin).length > 0 && !addressOutside(pin, prefixes),
    async pull(pins, isWanted, scope = prefixes) {
      const allowed = [...prefixes, ...scope].filter((prefix) => isUnder(prefix, prefixes) && isUnder(prefix, scope));
      const failed = new Map<string, SkillmountError>();
      const pulls = Array.from(groupBy(pins, revisionOf).values(), (group) =>
        pullRevision(group, isWanted, allowed).catch((error) => {
          for (const { name } of group) failed.set(name, recoverable(error));
        }),
      );
      await Promise.all(pulls);
      return failed;
    },
    async close() {
      revisions.clear();
      await Promise.all(closing);
    },
  };
}

interface Held {
  opened: OpenSource;
  release(): Promise<void>;
}

async function timed<T>(controller: AbortController, action: () => Promise<T>): Promise<T> {
  const message = `the download is past the limit of ${TIME_LIMIT_MS / 60_000} minutes`;
  const error = new SkillmountError('limit', message, 'keep the skills in a smaller repository');
  const timer = setTimeout(() => controller.abort(error), TIME_LIMIT_MS);
  return action().finally(() => clearTimeout(timer));
}
