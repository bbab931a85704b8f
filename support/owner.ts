// Whatever a process holds for a while (a mutex, a scratch folder, a claim) is named after that process. So what a
// killed process leaves behind is recognised at once, with no waiting for a time-out.
import { spawnSync } from 'node:child_process';
import { readFileSync, readlinkSync, utimesSync } from 'node:fs';
import { hostname, uptime } from 'node:os';
import { basename } from 'node:path';
import { hasCode, ignoring, MISSING, UNWRITABLE } from './error.ts';
import { lstatIfExists } from './files.ts';

/** A process of another container or an earlier boot cannot be asked. It counts as alive while it touches its file. */
export const HEARTBEAT_MS = 2_000;
const SILENCE_MS = 30_000;

let self: { space: string; id: string } | undefined;

/** A new name that belongs to a living process, by default this one: `<pid space>-<pid>-<start time>-<random>`. */
export function ownedName(pid = process.pid): string {
  const id = pid === process.pid ? identify().id : `${identify().space}-${pid}-${startTime(pid) ?? 0}`;
  return `${id}-${Math.random().toString(36).slice(2)}`;
}

/** Differs after each start of the machine. Only Linux has one. */
export function bootId(): string | undefined {
  return ignoring(MISSING, () => readFileSync('/proc/sys/kernel/random/boot_id', 'utf8'));
}

/** Shows other machines and containers that `path` is still in use, until the returned function is called. */
export function keepAlive(path: string): () => void {
  const touch = () => ignoring([...MISSING, ...UNWRITABLE], () => utimesSync(path, new Date(), new Date()));
  const timer = setInterval(touch, HEARTBEAT_MS).unref();
  return () => clearInterval(timer);
}

/** Whether the process whose name `path` ends in has ended. */
export function isAbandoned(path: string): boolean {
  const { pid, started, isHere } = ownerOf(path);
  if (isHere) {
    if (!exists(pid)) return true;
    const now = startTime(pid);
    if (now !== undefined) return now !== started;
  }
  const silence = Date.now() - (lstatIfExists(path)?.mtimeMs ?? 0);
  // The silence may be negative, since a clock can be set back.
  if (Math.abs(silence) <= SILENCE_MS) return false;
  // Without /proc, a process with this pid counts as the suspended owner, unless it began after the last heartbeat.
  return !isHere || silence > longestLife(pid) + SILENCE_MS;
}

/** The process whose name `path` ends in, for a message. */
export function describeOwner(path: string): string {
  const { pid, isHere } = ownerOf(path);
  if (!isHere) return `process ${pid} of another container or machine`;
  const line = readProc(pid, 'cmdline')?.replaceAll('\0', ' ') ?? askPs(pid, 'command');
  // Only short, plain words, since an argument may hold a token or a terminal's control codes.
  const words = line
    .split(' ')
    .map((word) => (word.startsWith('/') ? basename(word) : word))
    .filter((word) => /^[\w.-]{1,24}$/.test(word));
  return words.length > 0 ? `process ${pid} (${words.slice(0, 6).join(' ')})` : `process ${pid}`;
}

function ownerOf(path: string): { pid: number; started: string | undefined; isHere: boolean } {
  const [, space, pid, started] = /(\w*)-(\d+)-(\d+)-\w*$/.exec(path) ?? [];
  return { pid: Number(pid), started, isHere: space === identify().space };
}

/** How long this process can have been running, in milliseconds: as `ps` says, or else since the machine started. */
function longestLife(pid: number): number {
  const parts = /^(?:(?:(\d+)-)?(\d+):)?(\d+):(\d+)$/.exec(askPs(pid, 'etime'));
  if (!parts) return uptime() * 1000;
  return [86_400, 3600, 60, 1].reduce((sum, seconds, at) => sum + 1000 * seconds * Number(parts[at + 1] ?? 0), 0);
}

/** Empty where there is no `ps`, or it cannot tell. */
function askPs(pid: number, field: string): string {
  return spawnSync('ps', ['-o', `${field}=`, '-p', String(pid)], { encoding: 'utf8' }).stdout?.trim() ?? '';
}

function identify(): { space: string; id: string } {
  if (!self) {
    const namespace = ignoring(MISSING, () => readlinkSync('/proc/self/ns/pid'));
    const boot = bootId()?.slice(0, 8);
    const space = (namespace ? `${boot}${namespace}` : hostname()).replace(/\W/g, '');
    self = { space, id: `${space}-${process.pid}-${startTime(process.pid) ?? 0}` };
  }
  return self;
}

function exists(pid: number): boolean {
  try {
    return process.kill(pid, 0);
  } catch (error) {
    // EPERM means that the process exists and is another user's.
    return hasCode(error, 'EPERM');
  }
}

/** Tells a process from a later one with its pid, and from a zombie. Nothing where there is no /proc. */
function startTime(pid: number): string | undefined {
  const fields = statusOf(pid);
  return fields?.[0] === 'Z' ? 'ended' : fields?.[19];
}

/** The fields of `/proc/<pid>/stat` that follow the program's name, which may hold anything. */
export function statusOf(pid: number): string[] | undefined {
  const stat = readProc(pid, 'stat');
  return stat?.slice(stat.lastIndexOf(')') + 2).split(' ');
}

function readProc(pid: number, file: string): string | undefined {
  return ignoring([...MISSING, ...UNWRITABLE, 'ESRCH'], () => readFileSync(`/proc/${pid}/${file}`, 'utf8'));
}
