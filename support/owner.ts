// Whatever a process holds for a while (a mutex, a scratch folder, a claim) is named after that process. So what a
// killed process leaves behind is known for dead at once, with no waiting for a time-out.
import { readFileSync, readlinkSync, utimesSync } from 'node:fs';
import { hostname } from 'node:os';
import { basename } from 'node:path';
import { MISSING, unless } from './error.ts';
import { lstatIfExists } from './files.ts';

/** A process of another container or an earlier boot cannot be asked. It counts as alive while it touches its file. */
const HEARTBEAT_MS = 2_000;
const SILENCE_MS = 30_000;

let self: { space: string; id: string } | undefined;

/** A new name of this process's own: `<pid space>-<pid>-<start time>-<random>`. */
export function ownedName(): string {
  return `${identify().id}-${Math.random().toString(36).slice(2)}`;
}

/** Shows other machines and containers that `path` is still in use, until the returned function is called. */
export function keepAlive(path: string): () => void {
  const touch = () => unless(MISSING, () => utimesSync(path, new Date(), new Date()));
  const timer = setInterval(touch, HEARTBEAT_MS).unref();
  return () => clearInterval(timer);
}

/** Whether the process that `path` is named after has ended. */
export function isAbandoned(path: string): boolean {
  const [space, pid, started] = basename(path).split('-');
  if (space === identify().space) return startTime(Number(pid)) !== started;
  return Date.now() - (lstatIfExists(path)?.mtimeMs ?? 0) > SILENCE_MS;
}

function identify(): { space: string; id: string } {
  if (!self) {
    const namespace = unless(MISSING, () => readlinkSync('/proc/self/ns/pid'));
    const boot = unless(MISSING, () => readFileSync('/proc/sys/kernel/random/boot_id', 'utf8').slice(0, 8));
    const space = (namespace ? `${boot}${namespace}` : hostname()).replace(/\W/g, '');
    self = { space, id: `${space}-${process.pid}-${startTime(process.pid)}` };
  }
  return self;
}

/** Tells a process from a later one with its pid, where the system can. Nothing for one that has ended. */
function startTime(pid: number): string | undefined {
  const stat = unless([...MISSING, 'ESRCH'], () => readFileSync(`/proc/${pid}/stat`, 'utf8'));
  if (stat === undefined) return unless(['ESRCH', 'EPERM'], () => process.kill(pid, 0)) ? '0' : undefined;
  const fields = stat.slice(stat.lastIndexOf(')') + 2).split(' ');
  return fields[0] === 'Z' ? undefined : fields[19];
}
