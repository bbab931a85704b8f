import { readFileSync } from 'node:fs';
import { createServer, type Server } from 'node:http';
import { createServer as createTlsServer } from 'node:https';
import type { Socket } from 'node:net';
import { resolve } from 'node:path';
import type { Logger } from 'pino';
import { cacheOf, initCache } from '../cache/layout.ts';
import { announce, DEFAULT_LISTEN } from '../support/address.ts';
import type { Context } from '../support/context.ts';
import { ignoring, SkillmountError, UNWRITABLE } from '../support/error.ts';
import { inHome } from '../support/paths.ts';
import { ensureToken, secretsOf } from '../support/token.ts';
import { hostChecker } from './access.ts';
import { createAudit } from './audit.ts';
import { openContents } from './contents.ts';
import { createHandler } from './handler.ts';
import { type Address, listen, parseListen } from './listen.ts';
import { parsePublicUrl } from './public-url.ts';
import type { Policy } from './scope.ts';
import type { Supply } from './supply.ts';
import { openTokens } from './tokens.ts';
import type { Provenance } from './web/provenance.ts';

export interface ServerOptions {
  /** `host:port`, or the path of a Unix socket. Port 0 picks a free one. Default: `127.0.0.1:4918`. */
  listen?: string;
  /** Whether requests need a token. It can be turned off only on loopback or a Unix socket. Default: yes. */
  auth?: boolean;
  /** PEM files. With both, the share speaks HTTPS. */
  tlsCert?: string;
  tlsKey?: string;
  /** More names that clients may use for this machine. */
  allowHosts?: readonly string[];
  /** The address at which a proxy offers the share, with its path. Every href and printed command uses it. */
  publicUrl?: string;
}

export interface RunningShare {
  /** `http://host:port`, `https://host:port` or `unix:<socket path>`. It holds no token. */
  url: string;
  /** Where a browser finds the catalogue. None on a Unix socket. */
  catalogue: string | undefined;
  auth: boolean;
  /** Whether it listens on every interface, and not only at `url`. */
  everyInterface: boolean;
  /** Stops listening, and lets the requests under way finish. */
  close(): Promise<void>;
  /** Resolves when the share has stopped, by `close` or by the signal. */
  closed: Promise<void>;
}

/** What the server is given by its caller, who knows of settings, locks and sources. */
export interface Backing {
  log: Logger;
  policy: Policy;
  supply: Supply;
  provenance: Provenance;
}

/** How long requests under way may take once the server is told to stop. Docker kills after ten seconds. */
const DRAIN_MS = 8000;

export async function startServer(context: Context, options: ServerOptions, backing: Backing): Promise<RunningShare> {
  const { log, policy } = backing;
  const { home, signal } = context;
  const { auth = true } = options;
  const { address, tls, server, publicUrl } = await prepareServer(context, options);
  const cache = cacheOf(home);
  ignoring(UNWRITABLE, () => initCache(cache));
  const tokens = auth ? openTokens(requireSecret(context), policy) : undefined;

  const sockets = new Set<Socket>();
  server.setTimeout(context.timeout);
  server.on('connection', (socket: Socket) => sockets.add(socket.once('close', () => sockets.delete(socket))));
  const allowHosts = [...(options.allowHosts ?? []), ...(publicUrl ? [publicUrl.hostname] : [])];
  const checkHost = hostChecker(address, tls, allowHosts);
  const contents = openContents(cache, policy, createAudit(log, cache));
  const connections = () => sockets.size;
  server.on('request', createHandler({ ...backing, contents, publicUrl, tokens, checkHost, connections }));
  const url = await listen(server, address, tls ? 'https' : 'http');
  const isSocket = 'path' in address;
  server.on('error', (error) => log.error({ err: error }, 'cannot accept a connection'));
  // A home that cannot take the announcement is served all the same.
  // A mount needs the public path in its URL, because every href starts with it.
  const announced = isSocket ? url : url + (publicUrl?.base ?? '');
  const withdraw = ignoring([...UNWRITABLE, 'ENOENT', 'ENOSPC', 'EDQUOT'], () => announce(home, announced));
  log.info({ url, store: cache.root, auth }, 'listening');

  const closed = new Promise<void>((done) => server.once('close', done)).then(() => log.info('stopped'));
  const close = () => {
    if (server.listening) {
      signal?.removeEventListener('abort', close);
      log.info({ connections: sockets.size }, 'draining');
      drain(server, sockets);
      ignoring(UNWRITABLE, () => withdraw?.());
    }
    return closed;
  };
  signal?.addEventListener('abort', close);
  if (signal?.aborted) await close();
  signal?.throwIfAborted();
  const everyInterface = 'ip' in address && ['0.0.0.0', '::'].includes(address.ip);
  const catalogue = isSocket && !publicUrl ? undefined : `${publicUrl?.url ?? url}/-/`;
  return { url, catalogue, auth, everyInterface, close, closed };
}

/** Checks the options, and makes a server that does not listen yet. */
export async function prepareServer(context: Context, options: ServerOptions) {
  const address = await parseListen(options.listen ?? DEFAULT_LISTEN, context.cwd);
  const tls = options.tlsCert !== undefined || options.tlsKey !== undefined;
  checkExposure(address, { auth: options.auth ?? true, tls });
  const publicUrl = options.publicUrl === undefined ? undefined : parsePublicUrl(options.publicUrl);
  return { address, tls, publicUrl, server: tls ? secureServer(context, options) : createServer(settingsOf(context)) };
}

function checkExposure(address: Address, { auth, tls }: { auth: boolean; tls: boolean }): void {
  if (!auth && !address.local) {
    throw new SkillmountError(
      'usage',
      '--no-auth would open the cache to the whole network',
      'leave it out and give clients a token (skillmount token --set <digest>), or listen on loopback or a Unix socket',
    );
  }
  if (tls && 'path' in address) {
    throw new SkillmountError('usage', 'TLS is not spoken on a Unix socket', 'leave out --tls-cert and --tls-key');
  }
}

/** A client that stays silent for the context's timeout, while it sends a request or is sent an answer, is dropped. */
function settingsOf({ timeout }: Context) {
  const ms = Math.ceil(timeout);
  return {
    headersTimeout: ms,
    requestTimeout: ms,
    connectionsCheckingInterval: Math.ceil(ms / 4),
    keepAliveTimeout: 2 * ms,
  };
}

function secureServer(context: Context, { tlsCert, tlsKey }: ServerOptions): Server {
  const hint = 'give --tls-cert a PEM certificate and --tls-key its key, with no passphrase';
  if (!tlsCert || !tlsKey) throw new SkillmountError('usage', 'TLS needs both a certificate and a key', hint);
  try {
    const [cert, key] = [tlsCert, tlsKey].map((file) => readFileSync(resolve(context.cwd, file)));
    if (!cert?.length || !key?.length) throw new Error('a file is empty');
    return createTlsServer({ ...settingsOf(context), cert, key, handshakeTimeout: context.timeout });
  } catch (cause) {
    const message = `cannot use ${tlsCert} and ${tlsKey} for TLS: ${(cause as Error).message}`;
    throw new SkillmountError('invalid-file', message, hint, { cause });
  }
}

/** Gives the folder that holds the machine's token. */
function requireSecret(context: Context): string {
  const secrets = secretsOf(context);
  if (ignoring([...UNWRITABLE, 'ENOENT'], () => ensureToken(secrets))) return secrets;
  throw new SkillmountError(
    'system',
    `${inHome(secrets, 'token')} can be neither read nor made`,
    'run skillmount token where that folder is writable, or pass --no-auth on loopback or a Unix socket',
  );
}

function drain(server: Server, sockets: Set<Socket>): void {
  server.prependListener('request', (_request, response) => response.setHeader('Connection', 'close'));
  const deadline = Date.now() + DRAIN_MS;
  const timer = setInterval(() => {
    server.closeIdleConnections();
    // Node does not count as idle a connection that has never been used, and browsers open those.
    for (const socket of sockets) if (socket.bytesRead === 0 || Date.now() > deadline) socket.destroy();
  }, 50);
  server.close(() => clearInterval(timer));
}
