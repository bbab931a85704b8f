import { mkdirSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { cacheOf, initCache } from '../../cache/layout.ts';
import { copyAt } from '../../resolver/fetch/copies.ts';
import { parseShareAddress } from '../../resolver/fetch/share/request.ts';
import { announcedShares, socketPathOf } from '../../support/address.ts';
import type { Context, Options } from '../../support/context.ts';
import { xdgFolder } from '../../support/env.ts';
import { hasCode, SkillmountError } from '../../support/error.ts';
import { readIfExists, unlinkIfExists } from '../../support/files.ts';
import { isWindows } from '../../support/platform.ts';
import { type CommandOptions, commandOf } from '../../support/programs.ts';
import { run } from '../../support/run.ts';
import { shellCommand } from '../../support/text.ts';
import { secretsOf } from '../../support/token.ts';
import { waitUntil } from '../../support/wait.ts';
import { replaceFile } from '../../support/write.ts';
import { refuseBorrowedHome, refuseSudo } from '../mount/guard.ts';
import { readSavedMount } from '../mount/saved.ts';
import { addressOf, closeShare } from '../mount/share.ts';
import { type Command, MARK, type ServiceManager, serviceManager } from './managers.ts';

export interface InstallServiceOptions extends Options, CommandOptions {
  /** `host:port` or a socket's path. Default: where a mount expects the share, else `127.0.0.1:4918`. */
  listen?: string;
  /** As for `serve`. */
  tlsCert?: string;
  tlsKey?: string;
  allowHosts?: readonly string[];
  publicUrl?: string;
  pull?: readonly string[];
  from?: string;
  maxSize?: string;
}

export interface Service {
  manager: ServiceManager['name'];
  file: string;
}

/** A share that fetches needs these to reach what this shell reaches. */
const NETWORK_VARIABLES = /^((https?|no)_proxy|NODE_EXTRA_CA_CERTS|DOCKER_CONFIG|GIT_SSH_COMMAND)$/i;

/** Writes the service's file, and starts it. `url` is absent if it could not be started yet. */
export async function installUnit(
  context: Context,
  options: InstallServiceOptions,
): Promise<Service & { url?: string }> {
  const manager = openManager(context, options);
  const { name, file } = manager;
  if (commandOf(options).some((word) => word.includes('/_npx/'))) {
    const hint = 'install it for good, then run this again: npm install -g skillmount';
    throw new SkillmountError('unsupported', "this skillmount is in npx's cache, which npm may clear", hint);
  }
  initCache(cacheOf(context.home));
  mkdirSync(dirname(file), { recursive: true });
  const variables = Object.entries(environmentOf(context, options)).map((pair) => manager.variable(...pair));
  replaceFile(file, manager.render(serveCommand(context, options), variables), { mode: 0o600 });
  return { manager: name, file, url: await restart(context, manager) };
}

export async function uninstallService(context: Context, options: Options): Promise<Service & { removed: boolean }> {
  const manager = openManager(context, options);
  const { name, file } = manager;
  if (!readIfExists(file)) return { manager: name, file, removed: false };
  await tell(context, manager.stop);
  unlinkIfExists(file);
  await tell(context, manager.reach);
  const saved = readSavedMount(context.home);
  if (saved?.local && !announcedShares(context.home).some(({ url }) => url === saved.url)) {
    context.warn(
      'share',
      `the mount at ${context.mountPoint} has lost its share; run skillmount mount or skillmount unmount`,
    );
  }
  return { manager: name, file, removed: true };
}

function openManager(context: Context, options: Options): ServiceManager {
  if (isWindows) {
    throw new SkillmountError('unsupported', 'Windows has no service', 'start skillmount serve from Task Scheduler');
  }
  refuseSudo(context, options);
  refuseBorrowedHome(context);
  const manager = serviceManager(context);
  if (readIfExists(manager.file)?.includes(MARK) === false) {
    throw new SkillmountError('conflict', `${manager.file} exists and skillmount did not create it`, 'move it away');
  }
  return manager;
}

/** A service starts in another folder, so every path is made absolute. */
function serveCommand(context: Context, options: InstallServiceOptions): string[] {
  const { cwd, home } = context;
  const { listen = addressOf(readSavedMount(home)), tlsCert, tlsKey, allowHosts = [], pull = [] } = options;
  const { publicUrl, maxSize } = options;
  const from = upstreamOf(context, options)?.url;
  return [
    ...[...commandOf(options), 'serve', '--listen', socketPathOf(listen, cwd) ?? listen],
    ...(tlsCert ? ['--tls-cert', resolve(cwd, tlsCert)] : []),
    ...(tlsKey ? ['--tls-key', resolve(cwd, tlsKey)] : []),
    ...allowHosts.flatMap((host) => ['--allow-host', host]),
    ...pull.flatMap((prefix) => ['--pull', prefix]),
    ...(from ? ['--from', from] : []),
    ...(publicUrl ? ['--public-url', publicUrl] : []),
    ...(maxSize ? ['--max-size', maxSize] : []),
  ];
}

/** Takes a share's token out of its URL, since every user of the machine can read a command line. */
function upstreamOf(context: Context, { from }: InstallServiceOptions): { url: string; token?: string } | undefined {
  if (from === undefined) return undefined;
  return copyAt(from) ? { url: from } : parseShareAddress(context, from);
}

/** A service inherits nothing from this shell. PATH lets the share find the same git as this shell does. */
function environmentOf(context: Context, options: InstallServiceOptions): Record<string, string> {
  const { env, home, mountPoint } = context;
  const token = upstreamOf(context, options)?.token;
  const reachesOut = options.from !== undefined || options.pull?.length;
  const network = Object.entries(reachesOut ? env : {}).filter(
    ([name, value]) => value && NETWORK_VARIABLES.test(name),
  );
  return {
    ...Object.fromEntries(network),
    ...(token && { SKILLMOUNT_TOKEN: token }),
    ...(env.SKILLMOUNT_SECRETS && { SKILLMOUNT_SECRETS: secretsOf(context) }),
    SKILLMOUNT_HOME: home,
    XDG_CONFIG_HOME: xdgFolder(env, 'CONFIG'),
    ...(env.SKILLMOUNT_MOUNT_POINT && { SKILLMOUNT_MOUNT_POINT: mountPoint }),
    ...(env.PATH && { PATH: env.PATH }),
  };
}

async function restart(context: Context, manager: ServiceManager): Promise<string | undefined> {
  const { home } = context;
  const notStarted = (message: string) => void context.warn('share', message);
  const absent = await tell(context, manager.reach);
  if (absent)
    return notStarted(`the service is not started: ${absent}; in a login session, run: ${shellCommand(manager.start)}`);
  await tell(context, manager.stop);
  await closeShare(context, readSavedMount(home));
  const running = () => announcedShares(home)[0]?.url;
  const { refusal, rival } = await start(context, manager);
  if (!refusal && rival)
    return notStarted(
      `a share that the service did not start is running at ${rival}; stop it for the service to take over`,
    );
  if (!refusal && (await waitUntil(context, () => running() !== undefined))) return running();
  // The manager would otherwise start the failing service again every few seconds.
  await tell(context, manager.stop);
  throw new SkillmountError(
    'system',
    `the service in ${manager.file} did not start${refusal ? `: ${refusal}` : ''}`,
    `if its port is taken, pass --listen; to see why, run: ${shellCommand(manager.logs)}`,
  );
}

/** Gives why the manager refused, if it did, and the URL of a share that was running all along. */
async function start(context: Context, manager: ServiceManager): Promise<{ refusal?: string; rival?: string }> {
  const { home, signal, timeout } = context;
  for (const deadline = Date.now() + timeout; ; await sleep(250, undefined, { signal })) {
    const before = announcedShares(home);
    const refusal = await tell(context, manager.start);
    if (refusal && manager.stopsSlowly && Date.now() < deadline) continue;
    // The service's old share may have been there a moment ago, but it has gone once the manager accepts.
    const rival = announcedShares(home).find(({ pid }) => before.some((earlier) => earlier.pid === pid));
    return { refusal, rival: rival?.url };
  }
}

/** Runs one of the manager's commands, and gives why it failed, if it did. */
async function tell({ env, signal }: Context, [program, ...args]: Command): Promise<string | undefined> {
  try {
    const { status, stderr } = await run(program, args, { env, signal });
    return status === 0 ? undefined : stderr.trim().replace(/\s+/g, ' ') || `${program} exited with ${status}`;
  } catch (error) {
    if (!hasCode(error, 'unsupported')) throw error;
    return `${program} is not installed`;
  }
}
