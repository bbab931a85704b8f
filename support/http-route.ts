// The way that a request takes: directly, through a proxy, or to a Unix socket. Only http.ts uses this file.

import { BlockList, isIP } from 'node:net';
import { unescape as decode } from 'node:querystring';
import type { Dispatcher } from 'undici';
import request from 'undici/lib/api/api-request.js';
import Agent from 'undici/lib/dispatcher/agent.js';
import Client from 'undici/lib/dispatcher/client.js';
import type { Env } from './env.ts';
import { ignoring, SkillmountError } from './error.ts';

export interface Route {
  proxy?: URL;
  /** Connect here, in place of the URL's host. */
  socketPath?: string;
  /** A PEM certificate to trust, besides the usual authorities. */
  trust?: string;
}

/** Carries one request at a time, so that closing it ends that request, even while it connects, and no other. */
interface Connection {
  send(url: URL, options: { method: string; headers: object; body: unknown }): Promise<Dispatcher.ResponseData>;
  close(reason?: unknown): void;
  /** Has the reason for which it was closed. */
  signal: AbortSignal;
}

const LOOPBACK = 'localhost 127.0.0.0/8 ::1 0.0.0.0 ::';
/** undici's own timeouts are off, as http.ts has one for every stage. What arrives for a busy reader comes in one piece. */
const SETTINGS = { headersTimeout: 0, bodyTimeout: 0, highWaterMark: 1024 * 1024 };
const kept = new Map<string, Connection[]>();

/** The proxy that the environment names for `url`. As in curl, a variable in lower case outranks one in upper case. */
export function proxyFor(url: URL, env: Env): URL | undefined {
  const name = `${url.protocol.slice(0, -1)}_proxy`;
  const text = (env[name] || env[name.toUpperCase()])?.trim();
  const exceptions = `${LOOPBACK} ${env.no_proxy || env.NO_PROXY || ''}`.toLowerCase().split(/[\s,]+/);
  if (!text || exceptions.some((entry) => covers(entry, url))) return undefined;
  const proxy = URL.parse(text.includes('://') ? text : `http://${text}`);
  if (proxy && /^https?:$/.test(proxy.protocol)) return proxy;
  throw new SkillmountError(
    'usage',
    `${env[name] ? name : name.toUpperCase()} is not the URL of an http or https proxy`,
    `write it as http://host:port, or add ${url.hostname} to NO_PROXY`,
  );
}

/** An entry of NO_PROXY is `*`, a range of addresses, or an address or domain with or without a port. */
function covers(entry: string, url: URL): boolean {
  const [, address = entry, port] = /^(\[.*\]|[^:]*):(\d+)$/.exec(entry) ?? [];
  if (port && port !== (url.port || (url.protocol === 'https:' ? '443' : '80'))) return false;
  const bare = (host: string) => host.replace(/^\*?\.|[[\]]|\.$/g, '');
  const [name = '', bits] = bare(address).split('/');
  const host = bare(url.hostname);
  if (!(isIP(host) && isIP(name))) return name === '*' || `.${host}`.endsWith(`.${name}`);
  const family = (ip: string) => (isIP(ip) === 6 ? 'ipv6' : 'ipv4');
  const range = new BlockList();
  ignoring(['ERR_OUT_OF_RANGE'], () =>
    range.addSubnet(name, Number(bits || (isIP(name) === 6 ? 128 : 32)), family(name)),
  );
  return range.check(host, family(host));
}

/** With `reuse`, takes a connection that was kept, and lets this one be kept in its turn. */
export async function connectionFor(route: Route, reuse: boolean): Promise<Connection & { keep(): void }> {
  const key = JSON.stringify(route);
  const idle = kept.get(key) ?? [];
  kept.set(key, idle);
  const connection = (reuse && idle.pop()) || (await openConnection(route));
  // A kept connection does not keep the process alive.
  const keep = () => (reuse && !connection.signal.aborted ? idle.push(connection) : connection.close());
  return { ...connection, keep };
}

async function openConnection(route: Route): Promise<Connection> {
  const closer = new AbortController();
  const agent = await agentFor(route, closer.signal);
  return {
    send: ({ origin, pathname, search }, options) =>
      request.call(agent, { ...options, ...SETTINGS, origin, path: pathname + search }),
    close(reason) {
      closer.abort(reason);
      agent.destroy(() => {});
    },
    signal: closer.signal,
  };
}

async function agentFor({ proxy, socketPath, trust }: Route, signal: AbortSignal): Promise<Dispatcher> {
  const ca = trust && [...(await import('node:tls')).rootCertificates, trust];
  const connect = { ca, signal, timeout: 0 };
  if (!proxy) return new Agent({ connections: 1, connect: { ...connect, socketPath } });
  const [{ default: ProxyAgent }, { default: tunnel }] = await Promise.all([
    import('undici/lib/dispatcher/proxy-agent.js'),
    import('undici/lib/api/api-connect.js'),
  ]);
  const login = `${decode(proxy.username)}:${decode(proxy.password)}`;
  return new ProxyAgent({
    uri: proxy.origin,
    token: proxy.username ? `Basic ${Buffer.from(login).toString('base64')}` : undefined,
    // Most proxies tunnel to port 443 alone.
    proxyTunnel: false,
    proxyTls: connect,
    requestTls: connect,
    clientFactory: (origin, options) => Object.assign(new Client(origin, options), { connect: tunnel }),
  });
}
