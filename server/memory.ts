import { LRUCache } from 'lru-cache';
import type { Contents } from './contents.ts';
import type { Reply } from './reply.ts';
import type { Owner } from './resources.ts';
import type { Scope } from './scope.ts';

const MEMORY_BYTES = 32 * 1024 * 1024;
/**
 * How fast memory is refilled, once it has been full. When more is in use than fits, keeping every reply would gain
 * no hits, and what was pushed out would pile up waiting for the garbage collector.
 */
const INTAKE_BYTES_PER_MS = 2 * 1024;
/** What a key, the headers and the cache's own records weigh, about. */
const OVERHEAD_BYTES = 1024;

/** The largest body that is kept. A listing of 10,000 entries fits. */
export const REPLY_BYTES = 12 * 1024 * 1024;

export type Memory = ReturnType<typeof createMemory>;

/** A reply with no owner is a listing of digests. It is true for one scope only, and only until the cache changes. */
type Kept = { reply: Reply; owner: Owner | undefined; scope: string; modified: number };

/** Finished responses. What lies under a digest never changes, so they need no expiry, only the digest's presence. */
export function createMemory(contents: Contents) {
  const cache = new LRUCache<string, Kept>({ maxSize: MEMORY_BYTES });
  let intake = { bytes: MEMORY_BYTES, at: performance.now() };
  const hasRoom = (bytes: number) => {
    const at = performance.now();
    intake = { bytes: Math.min(MEMORY_BYTES, intake.bytes + (at - intake.at) * INTAKE_BYTES_PER_MS), at };
    return bytes + OVERHEAD_BYTES <= intake.bytes;
  };
  return {
    /** Whether a body of this size would be kept just now. */
    hasRoom,
    /** A reply that is still true, and that this scope may see. */
    recall(scope: Scope, key: string): Reply | undefined {
      const kept = cache.get(key);
      if (!kept) return undefined;
      if (!kept.owner) return kept.scope === scope.id && kept.modified === contents.modified() ? kept.reply : undefined;
      if (!contents.shows(scope, kept.owner.area, kept.owner.digest)) return undefined;
      contents.markServed(scope, kept.owner.digest);
      return kept.reply;
    },
    /** Gives a function that keeps the reply. Ask for it when the resource is located: the cache may change meanwhile. */
    keeper(scope: Scope, key: string, owner: Owner | undefined) {
      const modified = owner ? 0 : contents.modified();
      return (reply: Reply) => {
        const bytes = reply.body.length + key.length;
        if (hasRoom(bytes)) {
          intake.bytes -= bytes + OVERHEAD_BYTES;
          cache.set(key, { reply, owner, scope: scope.id, modified }, { size: bytes + OVERHEAD_BYTES });
        }
        return reply;
      };
    },
    bytes: () => cache.calculatedSize,
  };
}

/** One buffer with memory of its own. A small one from Node's pool would keep the whole pool alive while it is kept. */
export function joined(pieces: readonly Buffer[]): Buffer {
  const whole = Buffer.allocUnsafeSlow(pieces.reduce((sum, { length }) => sum + length, 0));
  let at = 0;
  for (const piece of pieces) at += piece.copy(whole, at);
  return whole;
}
