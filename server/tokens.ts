import { timingSafeEqual } from 'node:crypto';
import { LRUCache } from 'lru-cache';
import { type Digest, isDigest } from '../cache/digest.ts';
import { readTokenList, verifyToken } from '../support/named-tokens.ts';
import { inHome } from '../support/paths.ts';
import { deriveSetToken, readToken } from '../support/token.ts';
import { following } from './changes.ts';
import { MACHINE, type Policy, type Scope } from './scope.ts';

/** A named token that has a good signature, but is valid no longer. */
export interface Lapsed {
  name: string;
  lapsed: 'expired' | 'revoked';
}

/** Nothing for a token that this share did not make. It is a promise only the first time that a named token is seen. */
export type Checked = Verdict | Promise<Verdict>;
export type Verdict = Scope | Lapsed | undefined;

export interface Tokens {
  check(presented: string): Checked;
  /** The ids of the named tokens that this share's own list revokes. */
  revoked(): ReadonlySet<string>;
}

const REMEMBERED = 5000;

/** Follows the secret and the list of named tokens in the folder `secrets`, so that a change needs no restart. */
export function openTokens(secrets: string, policy: Policy): Tokens {
  const revoked = following(
    inHome(secrets, 'namedTokens'),
    () => new Set(readTokenList(secrets).flatMap(({ id, revoked }) => (revoked ? id : []))),
  );
  const isRevoked = ({ id }: Scope) => revoked().has(id) || policy.blocked().has(id);
  const checker = following(inHome(secrets, 'token'), () => createChecker(readToken(secrets), isRevoked));
  return { check: (presented) => checker()(presented), revoked };
}

function createChecker(secret: string | undefined, isRevoked: (scope: Scope) => boolean): Tokens['check'] {
  if (secret === undefined) return () => undefined;
  const own = Buffer.from(secret);
  const setTokens = new LRUCache<Digest, { token: Buffer; scope: Scope }>({
    max: REMEMBERED,
    memoMethod: (set) => ({ token: Buffer.from(deriveSetToken(secret, set)), scope: { id: set, name: '(set)', set } }),
  });
  const named = new LRUCache<string, { scope: Scope; expires: number }>({ max: REMEMBERED });

  const checkNamed = (presented: string): Checked => {
    const known = named.get(presented);
    if (known) {
      const { scope, expires } = known;
      if (isRevoked(scope)) return { name: scope.name, lapsed: 'revoked' };
      return Date.now() < expires ? scope : { name: scope.name, lapsed: 'expired' };
    }
    return verifyToken(secret, presented).then((token) => {
      if (!token) return undefined;
      const { expires, ...scope } = token;
      named.set(presented, { scope: scope as Scope, expires: Date.parse(expires) });
      return checkNamed(presented);
    });
  };
  return (presented) => {
    const bytes = Buffer.from(presented);
    const matches = (expected: Buffer) => bytes.length === expected.length && timingSafeEqual(bytes, expected);
    if (matches(own)) return MACHINE;
    // Every JSON Web Token starts with these letters, which encode `{"`.
    if (presented.startsWith('eyJ')) return checkNamed(presented);
    const set = presented.slice(0, 64);
    const derived = isDigest(set) ? setTokens.memo(set) : undefined;
    return derived && matches(derived.token) ? derived.scope : undefined;
  };
}
