// Whatever a process holds for a while (a mutex, a scratch folder, a claim) is named after that process. So what a
// killed process leaves behind is known for dead at once, with no waiting for a time-out.
import { readFileSync, readlinkSync, utimesSync } from 'node:fs';
import { hostname } from 'node:os';
import { hasCode, MISSING, UNWRITABLE, unless } from './error.ts';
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
  const touch = () => unless([...MISSING, ...UNWRITABLE], () => utimesSync(path, new Date(), new Date()));
  const timer = setInterval(touch, HEARTBEAT_MS).unref();
  return () => clearInterval(timer);
}

/** Whether the process whose name `path` ends in has ended. */
export function isAbandoned(path: string): boolean {
  const [, space, pid, started] = /(\w*)-(\d+)-(\d+)-\w*$/.exec(path) ?? [];
  if (space === identify().space) {
    if (!exists(Number(pid))) return true;
    const now = startTime(Number(pid));
    if (now !== undefined) return now !== started;
  }
  // Either way round, since a clock can be set back.
  return Math.abs(Date.now() - (lstatIfExists(path)?.mtimeMs ?? 0)) > SILENCE_MS;
}

function identify(): { space: string; id: string } {
  if (!self) {
    const namespace = unless(MISSING, () => readlinkSync('/proc/self/ns/pid'));
    const boot = unless(MISSING, () => readFileSync('/proc/sys/kernel/random/boot_id', 'utf8').slice(0, 8));
    const space = (namespace ? `${boot}${namespace}` : hostname()).replace(/\W/g, '');
    self = { space, id: `${space}-${process.pid}-${startTime(process.pid) ?? 0}` };
  }
  return self;
}

function exists(pid: number): boolean {
  try {
    return process.kill(pid, 0);
  } catch (error) {
    // Another user's.
    return hasCode(error, 'EPERM');
  }
}

/** Tells a process from a later one with its pid, and from its own unreaped remains. Nothing where there is no /proc. */
function startTime(pid: number): string | undefined {
  const fields = statusOf(pid);
  return fields?.[0] === 'Z' ? 'ended' : fields?.[19];
}

/** The fields of `/proc/<pid>/stat` that follow the program's name, which may hold anything. */
export function statusOf(pid: number): string[] | undefined {
  const stat = unless([...MISSING, ...UNWRITABLE, 'ESRCH'], () => readFileSync(`/proc/${pid}/stat`, 'utf8'));
  return stat?.slice(stat.lastIndexOf(')') + 2).split(' ');
}
