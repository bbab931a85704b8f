// The way that a request takes: directly, through a proxy, or to a Unix socket. Only http.ts uses this file.

import { Agent, type IncomingMessage, request } from 'node:http';
import { BlockList, isIP } from 'node:net';
import { unescape as decode } from 'node:querystring';
import { pipeline } from 'node:stream/promises';
import type { ConnectionOptions } from 'node:tls';
import { urlToHttpOptions } from 'node:url';
import type { Env } from './env.ts';
import { ignoring, SkillmountError } from './error.ts';

export interface Route {
  proxy?: URL;
  /** Connect here, in place of the URL's host. */
  socketPath?: string;
  /** A PEM certificate to trust, besides the usual authorities. */
  trust?: string;
}

interface Message {
  method: string;
  headers: Record<string, string>;
  body?: string | Buffer | AsyncIterable<Buffer>;
}

/** Carries one request at a time, so that closing it ends that request, even while it connects, and no other. */
interface Connection {
  send(url: URL, message: Message): Promise<IncomingMessage>;
  /** Leaves it open for the next request. It does not keep the process alive. */
  keep(): void;
  close(reason?: unknown): void;
  /** Has the reason for which it was closed. */
  signal: AbortSignal;
}

const LOOPBACK = 'localhost 127.0.0.0/8 ::1 0.0.0.0 ::';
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

export async function connectionFor(route: Route, url: URL, reuse: boolean): Promise<Connection> {
  const key = JSON.stringify([route, url.protocol]);
  const idle = reuse ? (kept.get(key) ?? []) : [];
  if (reuse) kept.set(key, idle);
  const open = idle.pop();
  if (open) return open;
  const closer = new AbortController();
  const { signal } = closer;
  const agent = await agentFor(route, url, signal);
  const connection: Connection = {
    send: (target, message) => send(agent, route, target, message),
    keep: () => (reuse && !signal.aborted ? idle.push(connection) : connection.close()),
    close(reason) {
      closer.abort(reason);
      agent.destroy();
    },
    signal,
  };
  return connection;
}

/** An https URL takes a tunnel through the proxy. An http URL is sent to it whole, as most tunnel to port 443 alone. */
async function agentFor({ proxy, trust }: Route, url: URL, signal: AbortSignal): Promise<Agent> {
  if (url.protocol === 'http:' && proxy?.protocol !== 'https:') return new Agent({ keepAlive: true });
  const [https, tls] = await Promise.all([import('node:https'), import('node:tls')]);
  const ca = trust && [...tls.rootCertificates, trust];
  const agent = new https.Agent({ keepAlive: true, ca });
  if (!proxy || url.protocol === 'http:') return agent;
  const toProxy = await agentFor({ trust }, proxy, signal);
  agent.createConnection = (options, done) => {
    const { host, port } = options;
    const path = `${isIP(host ?? '') === 6 ? `[${host}]` : host}:${port}`;
    const headers = { host: path, ...loginOf(proxy) };
    request({ ...addressOf(proxy), agent: toProxy, method: 'CONNECT', path, headers, signal })
      .on('error', (error) => done?.(error, undefined as never))
      .on('connect', ({ statusCode }, socket) => {
        if (statusCode === 200) return done?.(null, tls.connect({ ...(options as ConnectionOptions), socket }));
        socket.destroy();
        done?.(new Error(`the proxy answered ${statusCode}`), socket);
      })
      .end();
    return undefined;
  };
  return agent;
}

function send(agent: Agent, { proxy, socketPath }: Route, url: URL, message: Message): Promise<IncomingMessage> {
  const { method, body } = message;
  const relay = url.protocol === 'http:' ? proxy : undefined;
  const path = (relay ? url.origin : '') + url.pathname + url.search;
  const headers = { host: url.host, ...(relay && loginOf(relay)), ...message.headers };
  return new Promise((resolve, reject) => {
    const outgoing = request({ ...addressOf(relay ?? url), agent, socketPath, method, path, headers });
    // After an answer that switches protocols, Node closes the request with no other event.
    outgoing.on('close', () => reject(new Error('the connection closed without an answer')));
    outgoing.on('error', reject).on('response', (answer) => {
      if (relay && answer.statusCode === 407) reject(new Error('the proxy answered 407'));
      else resolve(answer);
    });
    if (body === undefined || typeof body === 'string' || Buffer.isBuffer(body)) outgoing.end(body);
    else pipeline(body, outgoing).catch(reject);
  });
}

/** Node would take the certificate's name from the Host header, which in a request to a proxy names another machine. */
function addressOf(url: URL) {
  const { protocol, hostname, port } = urlToHttpOptions(url);
  return { protocol, hostname, port, servername: isIP(hostname ?? '') ? '' : hostname };
}

function loginOf({ username, password }: URL): Record<string, string> {
  const login = Buffer.from(`${decode(username)}:${decode(password)}`).toString('base64');
  return username ? { 'proxy-authorization': `Basic ${login}` } : {};
}
