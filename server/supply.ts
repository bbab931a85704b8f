// Getting what a request asks for into the cache before it is answered. The server knows nothing of locks and sources,
// so the caller of `startServer` supplies the two functions that do.
import type { IncomingMessage, ServerResponse } from 'node:http';
import { setTimeout as sleep } from 'node:timers/promises';
import { type Digest, prefixed, sha256 } from '../cache/digest.ts';
import type { ErrorCode } from '../support/error.ts';
import { noteChange } from './changes.ts';
import type { Contents } from './contents.ts';
import { jsonReply, Refusal, type Reply } from './reply.ts';
import type { Scope } from './scope.ts';
import { sharingWork } from './shared-work.ts';

export interface Supply {
  /** Publishes the set that a lock pins, if this scope may have it. */
  makeSet(lock: Buffer, scope: Scope, contents: Contents): Promise<Outcome>;
  /** Copies a set from the share or registry behind this one, if that has it. */
  copySet?(set: Digest): Promise<void>;
}

/** The answer to a lock. The lists of names and digests tell the client what is left for it to do. */
export type Outcome = { unconfirmed?: string[] } & (
  | { status: 200; set: Digest; omitted: string[] }
  | {
      status: 400 | 403 | 404;
      error: { code: ErrorCode; message: string; hint: string };
      lacking?: string[];
      blocked?: string[];
    }
);

/** Room for a lock of as many pins as a set may have. */
export const LOCK_BYTES = 4 * 1024 * 1024;
const MOST_UNDER_WAY = 256;
const AGAIN = { 'Retry-After': '1' };
const BUSY = new Refusal(503, 'the share is making too many sets at once', AGAIN);
const NOT_YET = jsonReply(202, { status: 'fetching' }, AGAIN);

const SET_IN_TARGET = /^\/(?:sets|index|-\/sets)\/([0-9a-f]{64})|^\/-\/bulk\?(?:.*&)?set=([0-9a-f]{64})/;

export function createSupplyDesk(supply: Supply, contents: Contents) {
  const shared = sharingWork<Outcome | undefined>();
  let underWay = 0;
  /** Requests for the same thing share one piece of work, which goes on even if they all leave. */
  const run = (response: ServerResponse, key: string, work: () => Promise<Outcome | undefined>) => {
    // Node would drop the connection as silent, but here the client is waiting for us.
    const { socket } = response.req;
    const { timeout = 0 } = socket;
    socket.setTimeout(0);
    response.once('close', () => socket.setTimeout(timeout));
    return shared(key, async () => {
      if (underWay === MOST_UNDER_WAY) throw BUSY;
      underWay += 1;
      return work().finally(() => {
        underWay -= 1;
        noteChange();
      });
    });
  };

  return {
    /** Answers a lock, and gives the set too if it is published. */
    async post(response: ServerResponse, scope: Scope, lock: Buffer): Promise<{ reply: Reply; set?: Digest }> {
      const making = run(response, `${scope.id} ${sha256(lock)}`, () => supply.makeSet(lock, scope, contents));
      const outcome = await withinPatience(response.req, making);
      if (!outcome) return { reply: NOT_YET };
      const { status, ...body } = outcome;
      if (outcome.status !== 200) return { reply: jsonReply(status, body) };
      return { reply: jsonReply(status, { ...body, set: prefixed(outcome.set) }), set: outcome.set };
    },
    /** On a replica, copies the set that a request names if the cache lacks it. Gives nothing if there is no need. */
    readThrough(response: ServerResponse, scope: Scope): Promise<unknown> | undefined {
      const { copySet } = supply;
      const [, inPath, inQuery] = (copySet && SET_IN_TARGET.exec(response.req.url ?? '')) || [];
      const set = (inPath ?? inQuery) as Digest | undefined;
      if (!copySet || !set || (scope.set ?? set) !== set) return undefined;
      if (contents.shows(scope, 'sets', set) || contents.shows(scope, 'skills', set)) return undefined;
      return run(response, set, () => copySet(set).then(() => undefined));
    },
  };
}

/** With `Prefer: wait=<seconds>` (RFC 7240) a client gets a 202 and asks again, so no proxy takes a long fetch for a hang. */
function withinPatience<T>({ headers }: IncomingMessage, work: Promise<T>): Promise<T | undefined> {
  const seconds = /\bwait=(\d{1,4})\b/.exec(String(headers.prefer))?.[1];
  return seconds ? Promise.race([work, sleep(1000 * Number(seconds), undefined, { ref: false })]) : work;
}
