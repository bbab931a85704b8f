// What a replica needs to know of the share behind it, so that it can apply the same scopes, blocks and revocations.
import { type Digest, isDigest, prefixed } from '../../cache/digest.ts';
import type { Contents } from '../contents.ts';
import { type Scope, showsEverything } from '../scope.ts';

/** The body of `GET /-/policy`. */
export function policyFacts(contents: Contents, scope: Scope, revoked: ReadonlySet<string>): object {
  const blocked = [...contents.policy.blocked()];
  return {
    blocked: blocked.flatMap((digest) => (isDigest(digest) && contents.covers(scope, digest) ? prefixed(digest) : [])),
    revoked: showsEverything(scope) ? [...revoked, ...blocked.filter((id) => !isDigest(id))] : [],
  };
}

/** The body of `GET /-/sets/<digest>.json`. */
export function setFacts(contents: Contents, scope: Scope, set: Digest): object {
  return {
    set: prefixed(set),
    skills: contents.set(set).skills.map(({ name, digest }) => ({
      name,
      digest: prefixed(digest),
      // A folder of this machine has its path in place of an address, which is of no use to a replica.
      sources: scope.set
        ? []
        : contents.sourcesOf(scope, digest).filter((address) => !/^([./~]|\w:\\|file:)/.test(address)),
    })),
  };
}
