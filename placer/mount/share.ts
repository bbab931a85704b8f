// The share that a WebDAV mount shows: another machine's, or this home's, which is started if need be.
import { parseShareAddress } from '../../resolver/share/request.ts';
import { DEFAULT_LISTEN, readAnnouncement } from '../../support/address.ts';
import type { Context } from '../../support/context.ts';
import { SkillmountError, unless } from '../../support/error.ts';
import { count } from '../../support/text.ts';
import { ensureToken, readToken } from '../../support/token.ts';
import { listRecordFiles, listRecords } from '../records.ts';
import { findFault, propfindStatus, type Share } from './health.ts';
import { launch, waitUntil } from './launch.ts';
import type { SavedMount } from './saved.ts';

export type OpenShare = Share & Pick<SavedMount, 'started'>;

export interface LocalShareOptions {
  /** `host:port` for this home's share, if it has to be started. Default: where it last was, else `127.0.0.1:4918`. */
  listen?: string;
  /** How to run the skillmount command. Without it, this home's share must be running already. */
  command?: readonly string[];
}

/** Checks that the share at `address` answers, and that mounting it would break no link. */
export async function openRemoteShare(context: Context, address: string, saved?: SavedMount): Promise<OpenShare> {
  const { url, socketPath, token: given } = parseShareAddress(context, address);
  if (socketPath) throw noSockets('--url');
  const own = readToken(context.home);
  const previous = saved?.url === url ? saved : undefined;
  const token = given ?? (announcedShare(context.home) === url ? own : previous?.token);
  const share = { url, token, local: token !== undefined && token === own, started: previous?.started };
  const fault = await findFault(context, share);
  if (fault) throw fault;
  for (const [set, worktrees] of placedSets(context)) {
    if ((await propfindStatus(context, share, `/sets/${set}/`)) === 207) continue;
    throw new SkillmountError(
      'conflict',
      `the share at ${url} lacks sha256:${set}, which is placed in ${count(worktrees.length, 'worktree')}: ${worktrees[0]}`,
      'run skillmount fetch in that project on the machine that serves it, or skillmount unplace in the worktree',
    );
  }
  return share;
}

export async function openLocalShare(
  context: Context,
  { listen, command }: LocalShareOptions,
  saved?: SavedMount,
): Promise<OpenShare> {
  const { home, env } = context;
  if (listen && /^unix:|\//.test(listen)) throw noSockets('--listen');
  const token = ensureToken(home);
  const previous = saved?.local ? saved : undefined;
  for (const url of new Set([previous?.url, announcedShare(home)])) {
    if (!url?.startsWith('http') || (await findFault(context, { url, token, local: true }))) continue;
    return { url, token, local: true, started: url === previous?.url ? previous.started : undefined };
  }
  if (!command) throw new SkillmountError('unreachable', 'the share is not running', 'run: skillmount serve');
  const started = await launch(context, {
    name: 'serve',
    // At its old address, the share brings a dead mount back with no need to mount again.
    command: [...command, 'serve', '--listen', listen ?? addressOf(previous)],
    env: { ...env, SKILLMOUNT_HOME: home },
    hint: 'choose another address with --listen, such as 127.0.0.1:4919',
    isReady: (pid) => pid !== undefined && readAnnouncement(home)?.pid === pid,
  });
  return { url: announcedShare(home) ?? '', token, local: true, started };
}

/** Stops the share if `mount` started it. One that a person or a service runs is theirs to stop. */
export async function closeShare(context: Context, share: OpenShare | undefined): Promise<void> {
  const pid = share?.started;
  const isAnnounced = () => readAnnouncement(context.home)?.pid === pid;
  // After a crash the pid may be another program's, but then nothing answers.
  if (!pid || !isAnnounced() || (await findFault(context, share))?.code === 'unreachable') return;
  unless(['ESRCH'], () => process.kill(pid));
  await waitUntil(context, () => !isAnnounced() || !isRunning(pid));
}

/** The URL of this home's share, unless its process has ended: the port may be someone else's by now. */
export function announcedShare(home: string): string | undefined {
  const announcement = readAnnouncement(home);
  return announcement && isRunning(announcement.pid) ? announcement.url : undefined;
}

/** The `host:port` at which a mount expects this home's share. */
export function addressOf(saved: SavedMount | undefined): string {
  if (!saved?.local) return DEFAULT_LISTEN;
  const { hostname, port } = new URL(saved.url);
  return `${hostname}:${port || 80}`;
}

/** The sets that links on this machine point at, each with its worktrees. A damaged record is for `doctor`. */
export function placedSets(context: Context): Map<string, string[]> {
  const sets = new Map<string, string[]>();
  const read = (file: string) => unless(['invalid-file'], () => listRecords(context, [file])) ?? [];
  for (const { set, worktree } of listRecordFiles(context).flatMap(read)) {
    if (set) sets.set(set, [...(sets.get(set) ?? []), worktree.root]);
  }
  return sets;
}

function isRunning(pid: number): boolean {
  return unless(['ESRCH', 'EPERM'], () => process.kill(pid, 0)) ?? false;
}

function noSockets(flag: string): SkillmountError {
  return new SkillmountError('usage', 'WebDAV clients cannot mount a Unix socket', `give ${flag} a TCP address`);
}
