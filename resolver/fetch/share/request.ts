import { socketPathOf } from '../../../support/address.ts';
import type { Context } from '../../../support/context.ts';
import { hasCode, SkillmountError } from '../../../support/error.ts';
import { readIfExists } from '../../../support/files.ts';
import type { HttpRequest } from '../../../support/http.ts';

/** How to reach a share. */
export interface ShareAddress {
  /** For messages and mount tables: it never holds a token. No trailing slash. */
  url: string;
  token: string | undefined;
  socketPath: string | undefined;
  /** The file of a certificate to trust, besides the usual authorities. */
  caFile?: string;
  /** With a lock, each request is a POST of it. */
  lock?: Buffer;
}

/** Reads `http(s)://[:token@]host[:port][/prefix]`, `unix:<path>` or a socket's path. A token in the URL wins. */
export function parseShareAddress(
  context: Context,
  text: string,
  token = context.env.SKILLMOUNT_TOKEN?.trim() || undefined,
): ShareAddress {
  const refuse = (problem: string, hint: string) => new SkillmountError('usage', `the share's ${problem}`, hint);
  if (token && /[^ -~]/.test(token)) throw refuse('token is not one line of ASCII', 'use what skillmount token prints');
  // `host/folder` is a URL that lacks its scheme, though to listen on it would be a path.
  const socketPath = /^(unix:|\.{0,2}\/)|\.sock$/.test(text) && socketPathOf(text, context.cwd);
  if (socketPath) return { url: `unix:${socketPath}`, token, socketPath };
  const url = URL.parse(text);
  if (!url || !/^https?:$/.test(url.protocol))
    throw refuse('address is not a URL', 'write http://host:4918, https://host or unix:/path/to/socket');
  return {
    // `/-/` is the catalogue, whose address is the one that people have in their browser.
    url: url.origin + url.pathname.replace(/(\/-)?\/*$/, ''),
    token: url.password || url.username || token,
    socketPath: undefined,
  };
}

/** A function is called anew for each attempt. */
export type Path = string | (() => string);

/** A request for `path`, with the share's token and in the share's words. */
export function shareRequest(share: ShareAddress, path: Path, headers?: Record<string, string>): HttpRequest {
  const { socketPath, token, caFile, lock } = share;
  return {
    url: () => (socketPath ? 'http://localhost' : share.url) + (typeof path === 'string' ? path : path()),
    socketPath,
    trust: caFile && readIfExists(caFile)?.toString(),
    ...(lock && { method: 'POST', body: lock }),
    headers: { ...headers, ...(token && { authorization: `Bearer ${token}` }) },
    // A redirect would let the share aim this machine's requests anywhere.
    follow: () => false,
    retry: 'even-silence',
    fail: (cause, answered) => (answered ? brokeOff : unreachable)(share, cause),
  };
}

export function brokeOff(share: ShareAddress, cause?: Error): SkillmountError {
  return new SkillmountError(
    'unreachable',
    `the answer from ${share.url} broke off${cause ? `: ${cause.message}` : ''}`,
    'try again; if it keeps happening, run on the server: skillmount verify --repair',
  );
}

function unreachable(share: ShareAddress, cause: Error): SkillmountError {
  const because = (reason: unknown, hint: string) =>
    new SkillmountError('unreachable', `cannot reach the share at ${share.url}: ${reason}`, hint);
  if (isUntrusted(cause)) return because(cause.message.split(';')[0], trustHint('share'));
  if (lacksTls(cause))
    return because('it does not speak TLS', 'write http://, or give skillmount serve --tls-cert and --tls-key');
  const reason = cause.message || ('code' in cause ? cause.code : cause.name);
  // This is how a share that speaks TLS takes a plain request.
  const orTls =
    share.url.startsWith('http:') && hasCode(cause, 'ECONNRESET', 'UND_ERR_SOCKET')
      ? '; if it has TLS, write https://'
      : '';
  return because(reason, `check the address, and that skillmount serve is running there${orTls}`);
}

/** Whether a connection failed because no authority that we know has signed the certificate. */
export function isUntrusted(cause: unknown): boolean {
  return hasCode(
    cause,
    'DEPTH_ZERO_SELF_SIGNED_CERT',
    'SELF_SIGNED_CERT_IN_CHAIN',
    'UNABLE_TO_VERIFY_LEAF_SIGNATURE',
    'UNABLE_TO_GET_ISSUER_CERT_LOCALLY',
  );
}

export function trustHint(server: string): string {
  return `set NODE_EXTRA_CA_CERTS to the PEM file of the ${server}'s certificate or of its authority`;
}

export function lacksTls(cause: Error | undefined): boolean {
  return /wrong version number|packet length too long/.test(cause?.message ?? '');
}
