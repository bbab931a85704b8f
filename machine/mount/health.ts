// A dead WebDAV mount does not say so: with its share down, davfs2 shows folders as empty. So we ask the share.
import { parseShareAddress, shareRequest } from '../../resolver/fetch/share/request.ts';
import type { Context } from '../../support/context.ts';
import { hasCode, SkillmountError } from '../../support/error.ts';
import { isWithin } from '../../support/files.ts';
import { shellQuote } from '../../support/text.ts';
import type { SavedMount, ShareMethod } from './saved.ts';
import { runTool } from './tools.ts';

export type Share = Pick<SavedMount, 'url' | 'token' | 'caFile' | 'local'>;

/** Says why a WebDAV mount is dead, if it is. Without `saved` it is another user's, and we cannot ask its share. */
export async function diagnose(
  context: Context,
  method: ShareMethod,
  saved: SavedMount | undefined,
): Promise<{ message: string; hint: string } | undefined> {
  const dead = (cause: string, hint: string) => ({
    message: `the ${method} mount at ${context.mountPoint} is dead: ${cause}`,
    hint,
  });
  const fault = saved && (await findFault(context, saved));
  if (fault) {
    const remedy = fault.code === 'denied' ? 'set SKILLMOUNT_TOKEN to its new token' : 'bring the share back';
    const hint =
      saved.local && !isBeyondMount(saved, fault)
        ? 'run: skillmount mount'
        : `${remedy} and run skillmount mount, or run: skillmount unmount`;
    return dead(fault.message, hint);
  }
  const silence = method !== 'webdav' && (await askHelper(context, !saved));
  if (!silence) return undefined;
  const isOurs = saved || isWithin(context.home, context.mountPoint);
  const theirs = `have its owner mount it again; if that is you, first run: sudo umount ${shellQuote(context.mountPoint)}`;
  return dead(`${method} ${silence}`, isOurs ? 'run: skillmount mount' : theirs);
}

/** Whether this is a TLS share that is down. `mount` can start only a plain one, which would take its port. */
export function isBeyondMount({ url }: Share, fault: SkillmountError): boolean {
  return url.startsWith('https:') && fault.code === 'unreachable';
}

/** What would keep a WebDAV client from reading this share. */
export async function findFault(context: Context, share: Share): Promise<SkillmountError | undefined> {
  const status = await propfindStatus(context, share, '/').catch((error) =>
    hasCode(error, 'unreachable') ? (error as SkillmountError) : Promise.reject(error),
  );
  if (typeof status !== 'number') return status;
  if (status === 207) return undefined;
  if (status === 401) {
    const cause = share.token ? 'refuses the token, which may have been rotated' : 'needs a token';
    const hint = 'set SKILLMOUNT_TOKEN to what skillmount token prints on that machine';
    return new SkillmountError('denied', `the share at ${share.url} ${cause}`, hint);
  }
  const hint = 'check that this is the address that skillmount serve printed';
  return new SkillmountError('unreachable', `${share.url} answers ${status}, not as a share does`, hint);
}

export async function propfindStatus(context: Context, share: Share, path: string): Promise<number> {
  const address = { ...parseShareAddress(context, share.url), token: share.token, caFile: share.caFile };
  const { request } = await import('../../support/http.ts');
  const propfind = { ...shareRequest(address, () => path, { depth: '0' }), method: 'PROPFIND' };
  return request({ ...context, timeout: patience(context) }, { ...propfind, retry: 'never' }, ({ status }) => status);
}

/** Says how the FUSE helper fails, if it does. statfs always reaches it, and may hang, so a child makes the call. */
async function askHelper(context: Context, aboutShare: boolean): Promise<string | undefined> {
  const { env, signal, mountPoint } = context;
  const options = { env: { ...env, LC_ALL: 'C' }, signal, idleTimeout: patience(context) };
  const { status, stderr, timedOut } = await runTool('stat', ['-f', `${mountPoint}/.`], options);
  if (timedOut) return 'does not answer';
  if (status !== 0)
    return stderr.includes('Permission denied') ? 'admits only the user who mounted it' : 'is no longer running';
  // With no token to ask the share with, a listing is the only way to hear from it.
  const listing = aboutShare && (await runTool('ls', [`${mountPoint}/sets/`], options));
  return listing && listing.status !== 0 ? 'cannot read its share' : undefined;
}

/** A third of the time that a download may stay silent: these answers are tiny. */
function patience({ timeout }: Context): number {
  return Math.ceil(timeout / 3);
}
