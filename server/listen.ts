import { lookup } from 'node:dns/promises';
import { once } from 'node:events';
import { type AddressInfo, connect, isIPv6, type Server } from 'node:net';
import { dirname } from 'node:path';
import { socketPathOf } from '../support/address.ts';
import { hasCode, SkillmountError } from '../support/error.ts';
import { lstatIfExists, unlinkIfExists } from '../support/files.ts';
import { makeFolder } from '../support/home.ts';

/** `local` is whether only this machine can connect. */
export type Address = { local: boolean } & ({ path: string } | { host: string; ip: string; port: number });

/** The system cuts a longer path short without a word. */
const SOCKET_PATH_BYTES = process.platform === 'linux' ? 107 : 103;

/** Reads `host:port`, `[IPv6]:port`, a port alone, or a socket's path. */
export async function parseListen(text: string, cwd: string): Promise<Address> {
  const refuse = (cause: string) =>
    new SkillmountError(
      'usage',
      `cannot listen on ${text}: ${cause}`,
      'give --listen a host and port, such as 127.0.0.1:4918, or a socket path, such as ./share.sock',
    );
  if (/^https?:/i.test(text)) throw refuse('it is a URL');
  const path = socketPathOf(text, cwd);
  if (path) {
    if (Buffer.byteLength(path) > SOCKET_PATH_BYTES) throw refuse(`${path} is longer than ${SOCKET_PATH_BYTES} bytes`);
    return { path, local: true };
  }
  const [, bracketed, name, port] = /^(?:\[(.+)\]:|([^:]*):)?(\d+)$/.exec(text) ?? [];
  if (!(Number(port) <= 65_535)) throw refuse('it has no port from 0 to 65535');
  const host = bracketed || name || '127.0.0.1';
  const { address: ip } = await lookup(host).catch(() => {
    throw refuse(`${host} is not a known host`);
  });
  return { host, ip, port: Number(port), local: /^(127\.|::1$|::ffff:127\.)/.test(ip) };
}

/** Starts listening, and gives the URL that reaches the server from this machine. */
export async function listen(server: Server, address: Address, scheme: 'http' | 'https'): Promise<string> {
  if ('path' in address) {
    await clearSocket(address.path);
    makeFolder(dirname(address.path), 0o755);
    // The socket is bound into containers that run as any user. The token decides who gets in.
    await once(server.listen({ path: address.path, readableAll: true, writableAll: true }), 'listening');
    return `unix:${address.path}`;
  }
  const authority = (host: string, port: number) => `${isIPv6(host) ? `[${host}]` : host}:${port}`;
  await once(server.listen({ host: address.ip, port: address.port, backlog: 4096 }), 'listening').catch((error) => {
    throw explainPort(error, authority(address.host, address.port));
  });
  const host = { '0.0.0.0': '127.0.0.1', '::': '::1' }[address.ip] ?? address.host;
  return `${scheme}://${authority(host, (server.address() as AddressInfo).port)}`;
}

/** Removes the socket of a server that was killed, and nothing else. */
async function clearSocket(path: string): Promise<void> {
  const stats = lstatIfExists(path);
  if (!stats) return;
  const hint = 'give --listen another path';
  if (!stats.isSocket()) throw new SkillmountError('conflict', `${path} exists and is not a socket`, hint);
  const probe = connect(path);
  const stale = await once(probe, 'connect').then(
    () => false,
    (error) => hasCode(error, 'ECONNREFUSED', 'ENOENT'),
  );
  probe.destroy();
  if (!stale) throw new SkillmountError('conflict', `${path} is in use by a running server`, `stop it, or ${hint}`);
  unlinkIfExists(path);
}

function explainPort(error: unknown, where: string): unknown {
  if (hasCode(error, 'EADDRINUSE')) {
    const hint = 'stop what listens there, or pass --listen <host:port> with another port (0 picks a free one)';
    return new SkillmountError('conflict', `${where} is in use`, hint);
  }
  if (hasCode(error, 'EACCES')) {
    return new SkillmountError('system', `only root may listen on ${where}`, 'give --listen a port above 1023');
  }
  if (hasCode(error, 'EADDRNOTAVAIL', 'EAFNOSUPPORT')) {
    const hint = 'give --listen one that is, or 0.0.0.0:<port> for all of them';
    return new SkillmountError('usage', `${where} is not an address of this machine`, hint);
  }
  return error;
}
