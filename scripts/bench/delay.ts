// A distant server, without the kernel's netem: a TCP proxy that delays every byte and limits the bandwidth.
import { connect, createServer, type Socket } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import { listen } from './lab.ts';

export const LINK = { roundTrip: 20, megabits: 100 };

/** Gives `use` the URL at which it reaches `url` over the link. The link loses nothing, and has no slow start. */
export async function overLink<T>(url: string, use: (url: string) => Promise<T>): Promise<T> {
  const { hostname: host, port } = new URL(url);
  const settings = { allowHalfOpen: true, noDelay: true };
  const [up, down] = [newWire(), newWire()];
  const proxy = createServer(settings, async (client) => {
    client.on('error', () => {});
    // The handshake costs a round trip before the client's first byte can leave.
    await sleep(LINK.roundTrip);
    if (client.destroyed) return;
    const upstream = connect({ host, port: Number(port), ...settings });
    relay(client, upstream, up);
    relay(upstream, client, down);
  });
  return use(url.replace(`:${port}`, `:${await listen(proxy)}`)).finally(() => proxy.close());
}

/** One direction of the link, which all connections share. It gives the time at which bytes sent now will arrive. */
function newWire(): (bytes: number) => number {
  let busyUntil = 0;
  return (bytes) => {
    busyUntil = Math.max(busyUntil, performance.now()) + (8 * bytes) / (1000 * LINK.megabits);
    return busyUntil + LINK.roundTrip / 2;
  };
}

function relay(from: Socket, to: Socket, arrivalOf: (bytes: number) => number): void {
  let queue = Promise.resolve();
  const send = (bytes: number, deliver: () => void) => {
    const arrival = arrivalOf(bytes);
    queue = queue.then(async () => {
      if (arrival > performance.now()) await sleep(arrival - performance.now());
      deliver();
    });
  };
  from.on('data', (chunk) => send(chunk.length, () => to.write(chunk)));
  from.on('end', () => send(0, () => to.end()));
  from.on('error', () => send(0, () => to.destroy()));
}
