// The operations on the share, the mount and the service.

import type { Options } from '../support/context.ts';
import { operation } from './operation.ts';
import type { ShareOptions } from './serve.ts';

export type { Mounted, MountOptions } from '../machine/mount/mount.ts';
export type { MountState } from '../machine/mount/state.ts';
export type { Unmounted } from '../machine/mount/unmount.ts';
export type { InstallServiceOptions, Service } from '../machine/service/service.ts';
export type { RunningShare } from '../server/serve.ts';
export type { Diagnosis, DoctorFinding } from './doctor.ts';
export type { RevokeTokenOptions, TokenInfo, TokenOptions } from './token.ts';

export interface ServeOptions extends Options, ShareOptions {}

/** Serves the cache as a read-only WebDAV share. Resolves once it listens; `close()` or `options.signal` stops it. */
export const serve = operation(async () => (await import('./serve.ts')).serve);

/** The share's token, one that shows a single set, or a new named token. */
export const token = operation(async () => (await import('./token.ts')).token);

/** The named tokens that are in force, without the tokens themselves. */
export const listTokens = operation(async () => (await import('./token.ts')).listTokens);

/** Ends a named token. A running share refuses it from the next request on. */
export const revokeToken = operation(async () => (await import('./token.ts')).revokeToken);

/** Puts the cache or a share over the mount point, read-only. Repairs a mount that is dead, and keeps one that works. */
export const mount = operation(async () =>
  (await import('./mount.ts')).withPlaced((await import('../machine/mount/mount.ts')).mount),
);

/** Unmounts, and stops the share if `mount` started it. Links then fall through to the local cache. */
export const unmount = operation(async () =>
  (await import('./mount.ts')).withPlaced((await import('../machine/mount/unmount.ts')).unmount),
);

/** Has the share started at login, and starts it now. Refuses the options that `serve` would. */
export const installService = operation(async () => (await import('./service.ts')).installService);

/** Stops the service and removes its file. */
export const uninstallService = operation(async () => (await import('../machine/service/service.ts')).uninstallService);

/** Checks all that skills depend on, on this machine. What it finds is a result, not an error. */
export const doctor = operation(async () => (await import('./doctor.ts')).doctor);
