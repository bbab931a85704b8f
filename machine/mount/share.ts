// The share that a WebDAV mount shows: another machine's, or this home's, which is started if need be.

import { resolve } from 'node:path';
import { isUntrusted, parseShareAddress } from '../../resolver/fetch/share/request.ts';
import { announcedShares, DEFAULT_LISTEN, socketPathOf } from '../../support/address.ts';
import type { Context } from '../../support/context.ts';
import { ignoring, SkillmountError } from '../../support/error.ts';
import { type CommandOptions, commandOf } from '../../support/programs.ts';
import { count, groupBy } from '../../support/text.ts';
import { ensureToken, readToken, secretsOf } from '../../support/token.ts';
import { waitUntil } from '../../support/wait.ts';
import { findFault, isBeyondMount, propfindStatus, type Share } from './health.ts';
import { launch } from './launch.ts';
import type { Placed } from './mount-point.ts';
import type { SavedMount } from './saved.ts';

type OpenShare = Share & Pick<SavedMount, 'started'>;

export interface LocalShareOptions extends CommandOptions {
  /** `host:port` for this home's share, if it has to be started. Default: where it last was, else `127.0.0.1:4918`. */
  listen?: string;
}

/** Checks that the share at `address` answers, and that mounting it would break no link. */
export async function openRemoteShare(
  context: Context,
  address: string,
  placed: readonly Placed[],
  saved?: SavedMount,
): Promise<OpenShare> {
  const { url, socketPath, token: given } = parseShareAddress(context, address);
  if (socketPath) throw noSockets('--url');
  const own = readToken(secretsOf(context));
  const previous = saved?.url === url ? saved : undefined;
  const token = given ?? (announcedShares(context.home).some((share) => share.url === url) ? own : previous?.token);
  const caFile = caFileFor(context, url, previous);
  const share = { url, token, caFile, local: token !== undefined && token === own, started: previous?.started };
  const fault = await findFault(context, share);
  if (fault) throw fault;
  for (const [set, worktrees] of groupBy(placed, ({ set }) => set)) {
    if ((await propfindStatus(context, share, `/sets/${set}/`)) === 207) continue;
    throw new SkillmountError(
      'conflict',
      `the share at ${url} lacks sha256:${set}, which is placed in ${count(worktrees.length, 'worktree')}: ${worktrees[0].root}`,
      'run skillmount fetch in that project on the machine that serves it, or skillmount unplace in the worktree',
    );
  }
  return share;
}

export async function openLocalShare(
  context: Context,
  options: LocalShareOptions,
  saved?: SavedMount,
): Promise<OpenShare> {
  const { home, env } = context;
  const { listen } = options;
  if (listen && socketPathOf(listen, context.cwd)) throw noSockets('--listen');
  const token = ensureToken(secretsOf(context));
  const previous = saved?.local ? saved : undefined;
  let obstacle: SkillmountError | undefined;
  for (const url of new Set([previous?.url, ...announcedShares(home).map(({ url }) => url)])) {
    if (!url?.startsWith('http')) continue;
    const share = { url, token, caFile: caFileFor(context, url, previous), local: true };
    const fault = await findFault(context, share);
    if (!fault) return { ...share, started: url === previous?.url ? previous.started : undefined };
    if (isUntrusted(fault.cause)) obstacle = fault;
    else if (url === previous?.url && isBeyondMount(share, fault)) {
      const hint = 'start it again with its --tls-cert and --tls-key, or pass --listen to have a plain share started';
      obstacle = new SkillmountError('unreachable', fault.message, hint);
    }
  }
  if (obstacle && !listen) throw obstacle;
  const started = await launch(context, {
    name: 'serve',
    // At its old address, the share brings a dead mount back with no need to mount again.
    command: [...commandOf(options), 'serve', '--listen', listen ?? addressOf(previous)],
    env: { ...env, SKILLMOUNT_HOME: home },
    hint: 'stop what listens there, or choose another address with --listen, such as 127.0.0.1:4919',
    isReady: (pid) => urlOf(home, pid) !== undefined,
  });
  return { url: urlOf(home, started) ?? '', token, local: true, started };
}

/** Stops the share if `mount` started it. One that a person or a service runs is theirs to stop. */
export async function closeShare(context: Context, share: OpenShare | undefined): Promise<void> {
  const pid = share?.started;
  const isGone = () => urlOf(context.home, pid) === undefined;
  // Inside a container the pid may belong to another program. The share does not answer there, so nothing is killed.
  if (!pid || isGone() || (await findFault(context, share))?.code === 'unreachable') return;
  ignoring(['ESRCH'], () => process.kill(pid));
  await waitUntil(context, isGone);
}

/** The `host:port` at which a mount expects this home's share. */
export function addressOf(saved: SavedMount | undefined): string {
  if (!saved?.local) return DEFAULT_LISTEN;
  const { hostname, port } = new URL(saved.url);
  return `${hostname}:${port || 80}`;
}

function caFileFor({ env }: Context, url: string, previous: SavedMount | undefined): string | undefined {
  if (!url.startsWith('https:')) return undefined;
  return env.NODE_EXTRA_CA_CERTS ? resolve(env.NODE_EXTRA_CA_CERTS) : previous?.caFile;
}

function urlOf(home: string, pid: number | undefined): string | undefined {
  return announcedShares(home).find((share) => share.pid === pid)?.url;
}

function noSockets(flag: string): SkillmountError {
  return new SkillmountError('usage', 'WebDAV clients cannot mount a Unix socket', `give ${flag} a TCP address`);
}
