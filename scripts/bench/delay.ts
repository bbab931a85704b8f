// A distant server, without the kernel's netem: a TCP proxy that holds every byte for half a round trip each way.
import { connect, createServer, type Socket } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import { listen } from './lab.ts';
import type { Running } from './servers.ts';

/** It limits no bandwidth, and has no slow start. */
export async function behindDelay(server: Running, roundTrip: number): Promise<Running> {
  const { hostname: host, port } = new URL(server.url);
  const settings = { allowHalfOpen: true, noDelay: true };
  const proxy = createServer(settings, async (client) => {
    client.on('error', () => {});
    // The handshake costs a round trip before the client's first byte can leave.
    await sleep(roundTrip);
    if (client.destroyed) return;
    const upstream = connect({ host, port: Number(port), ...settings });
    relay(client, upstream, roundTrip / 2);
    relay(upstream, client, roundTrip / 2);
  });
  return { ...server, url: `http://127.0.0.1:${await listen(proxy)}`, stop: async () => void proxy.close() };
}

/** Timers of one length fire in the order in which they were set. */
function relay(from: Socket, to: Socket, delay: number): void {
  from.on('data', (chunk) => setTimeout(() => to.write(chunk), delay));
  from.on('end', () => setTimeout(() => to.end(), delay));
  from.on('error', () => setTimeout(() => to.destroy(), delay));
}
