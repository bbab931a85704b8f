import type { IncomingMessage } from 'node:http';
import { isIP } from 'node:net';
import type { Address } from './listen.ts';
import { Refusal } from './reply.ts';
import type { Scope } from './scope.ts';
import type { Checked, Tokens, Verdict } from './tokens.ts';

export interface AccessOptions {
  address: Address;
  /** Without them, every request sees everything. */
  tokens: Tokens | undefined;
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

const ANYONE: Scope = { id: 'anyone', name: '(no token)' };

/** Docker Desktop and Podman forward the last two to the host's loopback. */
const LOCAL_NAMES = ['localhost', 'host.docker.internal', 'host.containers.internal'];

/** Gives a function that refuses a request to the wrong host, and otherwise says what its token allows, if anything. */
export function createGate(options: AccessOptions): (request: IncomingMessage) => Checked {
  const { address, tokens } = options;
  const isKnownHost = hostChecker(options);
  const admit = (host: string | undefined, verdict: Verdict) => {
    // On a network the share has names that it cannot know, such as a cluster's, so a valid token may use any name.
    if (!isKnownHost(host) && (address.local || !isValid(verdict))) throw UNKNOWN_HOST;
    return verdict;
  };
  return ({ headers: { host, authorization } }) => {
    const checked = tokens ? tokens.check(presentedToken(authorization)) : ANYONE;
    return checked instanceof Promise ? checked.then((verdict) => admit(host, verdict)) : admit(host, checked);
  };
}

export function isValid(verdict: Verdict): verdict is Scope {
  return verdict !== undefined && !('lapsed' in verdict);
}

function presentedToken(authorization = ''): string {
  const [, scheme, value = ''] = /^(bearer|basic) +(\S+)$/i.exec(authorization) ?? [];
  if (scheme?.toLowerCase() !== 'basic') return value;
  const pair = Buffer.from(value, 'base64').toString();
  return pair.slice(pair.indexOf(':') + 1);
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
