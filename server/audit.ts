// The log says who got which skills: one line for each set that is handed out.
import { LRUCache } from 'lru-cache';
import type { Logger } from 'pino';
import { type Digest, prefixed } from '../cache/digest.ts';
import { type Cache, readSetIndex } from '../cache/layout.ts';
import type { Scope } from './scope.ts';

export type Audit = ReturnType<typeof createAudit>;

/** A mount reads the same set all day, and gets a line this often. */
const QUIET_MS = 60 * 60_000;

export function createAudit(log: Logger, cache: Cache) {
  const logged = new LRUCache<string, true>({ max: 20_000, ttl: QUIET_MS });
  const write = ({ id, name: token }: Scope, digest: Digest, client?: string) => {
    if (!log.isLevelEnabled('info')) return;
    const members = readSetIndex(cache, digest);
    const skills = (members ?? [{ digest }]).map((skill) => ({ ...skill, digest: prefixed(skill.digest) }));
    for (const each of [...(members ?? []), { digest }]) logged.set(`${id} ${each.digest}`, true);
    log.info({ token, client, set: members && prefixed(digest), skills }, 'handed out');
  };
  return {
    /** Logs a set that a client has asked for as a whole. */
    handedOut: write,
    /** Logs a read of a set or skill, unless a recent line says already that this token got it. */
    read(scope: Scope, digest: Digest) {
      if (!logged.has(`${scope.id} ${digest}`)) write(scope, digest);
    },
  };
}
