import { timingSafeEqual } from 'node:crypto';
import type { IncomingMessage } from 'node:http';
import { isIP } from 'node:net';
import { LRUCache } from 'lru-cache';
import { type Digest, isDigest } from '../cache/digest.ts';
import { inHome } from '../support/paths.ts';
import { deriveSetToken, readToken } from '../support/token.ts';
import { following } from './changes.ts';
import type { Address } from './listen.ts';
import { Refusal } from './reply.ts';

/** What a request may see: one set, or without `set` everything. */
export interface Scope {
  set?: Digest;
}

export interface AccessOptions {
  home: string;
  address: Address;
  auth: boolean;
  tls: boolean;
  allowHosts: readonly string[];
}

export const UNAUTHORIZED = new Refusal(
  401,
  'this share needs a token: send what `skillmount token` prints as Bearer, or as the password with any user name',
  { 'WWW-Authenticate': 'Basic realm="skillmount", charset="UTF-8"' },
);

const UNKNOWN_HOST = new Refusal(
  403,
  'this share does not answer to that host name: start it with --allow-host <name>',
);

const EVERYTHING: Scope = {};

/** Docker Desktop and Podman forward the last two to the host's loopback. */
const LOCAL_NAMES = ['localhost', 'host.docker.internal', 'host.containers.internal'];

/** Gives a function that refuses a request to the wrong host, and otherwise says what its token allows, if anything. */
export function createGate(options: AccessOptions): (request: IncomingMessage) => Scope | undefined {
  const { home, address, auth } = options;
  const checker = following(inHome(home, 'token'), () => tokenChecker(readToken(home)));
  const isKnownHost = hostChecker(options);
  return ({ headers }) => {
    const scope = auth ? checker()(presentedToken(headers.authorization)) : EVERYTHING;
    // On a network the share has names that it cannot know, such as a cluster's, so a valid token may use any name.
    if (!isKnownHost(headers.host) && (address.local || !scope)) throw UNKNOWN_HOST;
    return scope;
  };
}

function presentedToken(authorization = ''): string {
  const [, scheme, value = ''] = /^(bearer|basic) +(\S+)$/i.exec(authorization) ?? [];
  if (scheme?.toLowerCase() !== 'basic') return value;
  const pair = Buffer.from(value, 'base64').toString();
  return pair.slice(pair.indexOf(':') + 1);
}

function tokenChecker(token: string | undefined): (presented: string) => Scope | undefined {
  if (token === undefined) return () => undefined;
  const own = Buffer.from(token);
  const derived = new LRUCache<string, Buffer>({
    max: 1000,
    memoMethod: (set) => Buffer.from(deriveSetToken(token, set)),
  });
  return (presented) => {
    const bytes = Buffer.from(presented);
    const matches = (expected: Buffer) => bytes.length === expected.length && timingSafeEqual(bytes, expected);
    if (matches(own)) return EVERYTHING;
    const set = presented.slice(0, 64);
    return isDigest(set) && matches(derived.memo(set)) ? { set } : undefined;
  };
}

/**
 * A web page can point a domain of its own at this machine, and so read the share as its own origin. It cannot do that
 * with an IP address, a name without a dot, a Unix socket, or a name that a certificate must match.
 */
function hostChecker({ address, tls, allowHosts }: AccessOptions): (host: string | undefined) => boolean {
  if ('path' in address || (tls && !address.local)) return () => true;
  const names = new Set([...LOCAL_NAMES, address.host, ...allowHosts].map(hostName));
  let accepted: string | undefined;
  return (host = 'localhost') => {
    if (host === accepted) return true;
    const name = hostName(host);
    if (!(names.has(name) || isIP(name) || (!address.local && /^[\w-]+$/.test(name)))) return false;
    accepted = host;
    return true;
  };
}

function hostName(host: string): string {
  return host.toLowerCase().replace(/^\[(.*)\](?::\d*)?$|^([^:]*?)\.?(?::\d*)?$/, '$1$2');
}
