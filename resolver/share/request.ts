import { type IncomingMessage, request as plain } from 'node:http';
import type { RequestOptions } from 'node:https';
import { socketPathOf } from '../../support/address.ts';
import type { Context } from '../../support/context.ts';
import { hasCode, SkillmountError } from '../../support/error.ts';

/** How to reach a share. */
export interface ShareAddress {
  /** For messages and mount tables: it never holds a token. No trailing slash. */
  url: string;
  token: string | undefined;
  socketPath: string | undefined;
}

/** Reads `http(s)://[:token@]host[:port][/prefix]`, `unix:<path>` or a socket's path. A token in the URL wins. */
export function parseShareAddress(
  context: Context,
  text: string,
  token = context.env.SKILLMOUNT_TOKEN?.trim() || undefined,
): ShareAddress {
  if (token && /[^ -~]/.test(token)) {
    throw new SkillmountError(
      'usage',
      "the share's token is not one line of ASCII",
      'use what skillmount token prints',
    );
  }
  // `host/folder` is a URL that lacks its scheme, though to listen on it would be a path.
  const socketPath = /^(unix:|\.{0,2}\/)|\.sock$/.test(text) && socketPathOf(text, context.cwd);
  if (socketPath) return { url: `unix:${socketPath}`, token, socketPath };
  const url = URL.parse(text);
  if (!url || !/^https?:$/.test(url.protocol)) {
    throw new SkillmountError(
      'usage',
      "the share's address is not a URL",
      'write http://host:4918, https://host or unix:/path/to/socket',
    );
  }
  return {
    // `/-/` is the catalogue, whose address is the one that people have in their browser.
    url: url.origin + url.pathname.replace(/(\/-)?\/*$/, ''),
    token: url.password || url.username || token,
    socketPath: undefined,
  };
}

export interface ShareRequest {
  method?: string;
  headers?: Record<string, string>;
  /** Leave the connection open for the next request. */
  keepAlive?: boolean;
  /** How long the share may stay silent, before or during its answer. Default: the context's. */
  timeout?: number;
  /** A PEM certificate to trust, besides the usual authorities. */
  trust?: string;
}

/** Sends one request, and gives the response whatever its status. The caller must read or destroy it. */
export async function requestShare(
  context: Context,
  share: ShareAddress,
  path: string,
  options: ShareRequest = {},
): Promise<IncomingMessage> {
  const { socketPath, token } = share;
  const { method, keepAlive, trust, timeout = context.timeout } = options;
  const agent = keepAlive ? undefined : false;
  const url = (socketPath ? 'http://localhost' : share.url) + path;
  const send = url.startsWith('https:') ? (await import('node:https')).request : plain;
  const headers = { ...options.headers, ...(token && { authorization: `Bearer ${token}` }) };
  const ca = trust && [...(await import('node:tls')).rootCertificates, trust];
  const settings: RequestOptions = { method, headers, ca, agent, socketPath, timeout, signal: context.signal };
  return new Promise((resolve, reject) => {
    let response: IncomingMessage | undefined;
    const request = send(url, settings, (received) => {
      response = received;
      resolve(received);
    });
    request.on('timeout', () => {
      const silence = Object.assign(new Error(`silent for ${timeout / 1000} s`), { code: 'ETIMEDOUT' });
      (response ?? request).destroy(silence);
    });
    request.on('error', (cause) => reject(unreachable(share, cause)));
    request.end();
  });
}

function unreachable(share: ShareAddress, cause: Error): SkillmountError {
  const because = (reason: unknown, hint: string) =>
    new SkillmountError('unreachable', `cannot reach the share at ${share.url}: ${reason}`, hint, { cause });
  if (isUntrusted(cause)) {
    return because(
      cause.message.split(';')[0],
      "set NODE_EXTRA_CA_CERTS to the PEM file of the share's certificate or of its authority",
    );
  }
  if (/wrong version number|packet length too long/.test(cause.message)) {
    return because('it does not speak TLS', 'write http://, or give skillmount serve --tls-cert and --tls-key');
  }
  const reason = cause.message || ('code' in cause ? cause.code : cause.name);
  // This is how a share that speaks TLS takes a plain request.
  const orTls = share.url.startsWith('http:') && hasCode(cause, 'ECONNRESET') ? '; if it has TLS, write https://' : '';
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
