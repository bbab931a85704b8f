import type { IncomingMessage } from 'node:http';
import { isIP } from 'node:net';
import type { Address } from './listen.ts';
import { Refusal } from './reply.ts';
import type { Scope } from './scope.ts';
import type { Checked, Tokens, Verdict } from './tokens.ts';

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

/** What a request's token allows. A share without `tokens` shows everything to everyone. */
export function checkToken(tokens: Tokens | undefined, { headers }: IncomingMessage): Checked {
  return tokens ? tokens.check(presentedToken(headers.authorization)) : ANYONE;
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
 * Gives a function that refuses a request to an unknown host.
 * A web page can point a domain of its own at this machine, and so read the share as its own origin. It cannot do that
 * with an IP address, a name without a dot, a Unix socket, or a name that a certificate must match.
 */
export function hostChecker(address: Address, tls: boolean, allowHosts: readonly string[]) {
  if ('path' in address || (tls && !address.local)) return () => {};
  const names = new Set([...LOCAL_NAMES, address.host, ...allowHosts].map(hostName));
  let accepted: string | undefined;
  return ({ headers: { host = 'localhost' } }: IncomingMessage, verdict: Verdict): void => {
    // On a network the share has names that it cannot know, such as a cluster's, so a valid token may use any name.
    if (host === accepted || (!address.local && isValid(verdict))) return;
    const name = hostName(host);
    if (!(names.has(name) || isIP(name) || (!address.local && /^[\w-]+$/.test(name)))) throw UNKNOWN_HOST;
    accepted = host;
  };
}

function hostName(host: string): string {
  return host.toLowerCase().replace(/^\[(.*)\](?::\d*)?$|^([^:]*?)\.?(?::\d*)?$/, '$1$2');
}
