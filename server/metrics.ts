import { Counter, Gauge, Histogram, Registry } from 'prom-client';
import { AREAS } from '../cache/layout.ts';
import type { Contents } from './contents.ts';
import type { Memory } from './memory.ts';
import { MACHINE } from './scope.ts';

export const READ_METHODS = ['OPTIONS', 'GET', 'HEAD', 'PROPFIND'];

export type Metrics = ReturnType<typeof createMetrics>;

/** No label comes from a request's text, so none can grow without bound or name a digest. */
export function createMetrics(contents: Contents, memory: Memory, connections: () => number) {
  const registry = new Registry();
  const named = (name: string, help: string) => ({ name, help, registers: [registry] });
  const gauge = (name: string, help: string, read: () => number) =>
    new Gauge({
      ...named(name, help),
      collect() {
        this.set(read());
      },
    });

  // Requests are tallied plainly and added when asked for: a labelled counter would cost a tenth of a hit.
  const tally = new Map<string, number>();
  const count = (key: string) => tally.set(key, (tally.get(key) ?? 0) + 1);
  new Counter({
    ...named('skillmount_requests_total', 'Requests answered. from="memory" is a finished response sent again.'),
    labelNames: ['method', 'status', 'from'],
    collect() {
      for (const [key, requests] of tally) {
        const [method, status] = key.split(' ');
        const labels = status
          ? { status, from: 'store' }
          : { status: method === 'PROPFIND' ? 207 : 200, from: 'memory' };
        this.inc({ method, ...labels }, requests);
      }
      tally.clear();
    },
  });
  const duration = new Histogram({
    ...named('skillmount_request_duration_seconds', 'Time to answer a request that was not in memory.'),
    buckets: [0.001, 0.005, 0.025, 0.1, 0.5, 2.5, 10],
  });
  const failures = new Counter({
    ...named('skillmount_failures_total', 'Requests that the server failed. code="integrity" is damage in the cache.'),
    labelNames: ['code'],
  });
  failures.inc({ code: 'integrity' }, 0);
  for (const area of AREAS.filter((area) => area !== 'index')) {
    gauge(`skillmount_${area}`, `How many ${area} the cache holds.`, () => contents.list(MACHINE, area).length);
  }
  gauge('skillmount_memory_bytes', 'Size of the finished responses kept in memory.', memory.bytes);
  gauge('skillmount_connections', 'Open connections.', connections);
  gauge('process_resident_memory_bytes', 'Resident memory size in bytes.', process.memoryUsage.rss);
  gauge('process_start_time_seconds', 'Start of the process, in Unix time.', () => performance.timeOrigin / 1000);

  return {
    registry,
    countHit: count,
    countMiss(method: string, status: number, seconds: number) {
      count(`${method === 'POST' || READ_METHODS.includes(method) ? method : 'other'} ${status}`);
      duration.observe(seconds);
    },
    countFailure: (code: string) => failures.inc({ code }),
  };
}
