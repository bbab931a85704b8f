// Sending a lock to a share: `POST /-/sets`. The share makes the set, or says what stands in the way.
import { setDigest } from '../../../cache/digest.ts';
import type { Context } from '../../../support/context.ts';
import { type ErrorCode, hasCode, SkillmountError } from '../../../support/error.ts';
import { BUSY, type HttpResponse, request } from '../../../support/http.ts';
import type { Pin } from '../../project/project.ts';
import { digestsOf, rememberBlocks } from '../blocks.ts';
import { unconfirmedAmong } from '../policy.ts';
import { isRemote, recordVouched, sightingOf } from '../sightings.ts';
import type { Answer } from '../suppliers.ts';
import { isShown, readJson } from './get.ts';
import { type ShareAddress, shareRequest } from './request.ts';

/** The share's 403. A replica passes it on to its own client, which it does with no other failure. */
export class LockRefused extends SkillmountError {}

interface Body {
  set?: unknown;
  status?: unknown;
  error?: { code?: unknown; message?: unknown; hint?: unknown };
  lacking?: unknown;
  blocked?: unknown;
  unconfirmed?: unknown;
}

/** A warm cache does not need the share, so a share that is down may hold it up only this long. */
const WARM_TIMEOUT_MS = 2000;
/** Longer than a share works on one lock. */
const PATIENCE_MS = 20 * 60_000;

/**
 * Throws if the share refuses the lock. Gives nothing if the address is not a share that takes locks, as a static server
 * is not. With `isWarm` nothing is needed from the share, so a failure to reach it is only a warning.
 */
export async function askForSet(
  context: Context,
  share: ShareAddress,
  pins: readonly Pin[],
  isWarm: boolean,
): Promise<Answer | undefined> {
  const lock = (await import('../../project/format.ts')).formatLock(undefined, pins).bytes;
  const remote = pins.filter(isRemote);
  let answer: { status: number; body: Body } | undefined;
  try {
    for (const deadline = Date.now() + PATIENCE_MS; ; ) {
      answer = await post(context, share, lock, isWarm);
      if (answer?.status !== 202) break;
      // The share has checked the blocks and the token by now. It is still fetching, to see whether the lock is true.
      if (isWarm && unconfirmedAmong(context, remote).length === 0) return undefined;
      if (Date.now() > deadline)
        throw new SkillmountError('unreachable', `the share at ${share.url} is still fetching`, 'try again later');
      context.report({ type: 'fetch', source: share.url, detail: 'the share is fetching from the sources' });
    }
  } catch (error) {
    if (!isWarm || !hasCode(error, 'unreachable', 'denied')) throw error;
    context.warn('share', `used the cache without hearing of new blocks: ${(error as Error).message}`);
    return undefined;
  }
  if (!answer) return undefined;

  const { status, body } = answer;
  const blocked = textsOf(body.blocked).map(bareDigest);
  if (status !== 403 || blocked.length > 0)
    rememberBlocks(context, share.url, blocked, [setDigest(pins), ...pins.flatMap(digestsOf)]);
  if (status === 403) throw new LockRefused(...errorOf(share, body, 'denied'));
  if (Array.isArray(body.unconfirmed)) {
    const doubted = new Set(body.unconfirmed);
    recordVouched(context, remote.filter(({ name }) => !doubted.has(name)).map(sightingOf));
  }
  const shortfall = status === 200 ? undefined : new SkillmountError(...errorOf(share, body, 'not-found'));
  return { lock, lacking: textsOf(body.lacking), shortfall };
}

function post(context: Context, share: ShareAddress, lock: Buffer, isWarm: boolean) {
  const timeout = isWarm ? Math.min(WARM_TIMEOUT_MS, context.timeout) : context.timeout;
  const seconds = Math.max(1, Math.min(10, Math.floor(timeout / 3000)));
  const asking = shareRequest({ ...share, lock }, '/-/sets', { prefer: `wait=${seconds}` });
  return request({ ...context, timeout }, { ...asking, ...(isWarm && { retry: 'never' }) }, (response) =>
    readAnswer(context, share, response),
  );
}

/** A static server, a proxy and a share of 0.1.0 all answer in some other way, which gives nothing. */
async function readAnswer({ warn }: Context, share: ShareAddress, response: HttpResponse) {
  const { status } = response;
  if (status === 401 || BUSY.includes(status)) isShown(share, response);
  if (status === 413)
    warn(
      'share',
      `${share.url} takes no lock of this size, so it can neither fetch for it nor tell of blocks; a proxy should allow 4 MiB`,
    );
  const body: Body | undefined = await readJson(response);
  const isOurs = { 200: body?.set, 202: body?.status }[status] ?? (status >= 400 && body?.error?.hint);
  return body && isOurs ? { status, body } : undefined;
}

function errorOf({ url }: ShareAddress, { error }: Body, fallback: ErrorCode): [ErrorCode, string, string] {
  const code = error?.code === 'integrity' || error?.code === 'denied' ? error.code : fallback;
  const [message, hint] = [error?.message, error?.hint].map((text) => String(text).slice(0, 2000)) as [string, string];
  return [code, message.replace(/the share(?! at )/, () => `the share at ${url}`), hint];
}

export function bareDigest(text: string): string {
  return text.replace('sha256:', '');
}

export function textsOf(list: unknown): string[] {
  return Array.isArray(list) ? list.map(String) : [];
}
