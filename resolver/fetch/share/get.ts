import { buffer } from 'node:stream/consumers';
import type { Context } from '../../../support/context.ts';
import { type ErrorCode, SkillmountError } from '../../../support/error.ts';
import { BUSY, type HttpResponse, request } from '../../../support/http.ts';
import { checkLimit, measured } from '../../../support/limits.ts';
import { parseJson } from '../../../support/shape.ts';
import { type Path, type ShareAddress, shareRequest } from './request.ts';

export interface Client {
  context: Context;
  share: ShareAddress;
}

/**
 * Gets a path and gives what `read` makes of the body, or nothing if the share does not show it. What fails in passing
 * is tried again from the start; `path` is asked anew each time.
 */
export function get<T>(
  { context, share }: Client,
  path: Path,
  read: (body: AsyncIterable<Buffer>, response: HttpResponse) => Promise<T>,
  headers?: Record<string, string>,
): Promise<T | undefined> {
  return request(context, shareRequest(share, path, headers), (response) =>
    isShown(share, response) ? read(response.body, response) : undefined,
  );
}

/** Gets one of the share's JSON documents. Gives nothing if the share does not show it, or is a static server. */
export function getJson({ context, share }: Client, path: string, retry?: 'never') {
  return request(context, { ...shareRequest(share, path), ...(retry && { retry }) }, (response) =>
    isShown(share, response) ? readJson(response) : undefined,
  );
}

/** Gives nothing for a body that is not JSON. Nothing in the object can be trusted to have its type. */
export async function readJson({ headers, body }: HttpResponse): Promise<Record<string, unknown> | undefined> {
  if (!headers['content-type']?.startsWith('application/json')) return undefined;
  const bytes = await buffer(measured(body, (size) => checkLimit('indexBytes', size, "the share's answer")));
  const value = parseJson(bytes);
  return value === undefined ? undefined : Object(value);
}

/** A static server or CDN has many ways to say that a path is not there: S3's is 403 in XML, and a long query gets 414. */
export function isShown({ url, token }: ShareAddress, { status, headers }: HttpResponse): boolean {
  const refuse = (code: ErrorCode, problem: string, hint: string) =>
    new SkillmountError(code, `the share at ${url} ${problem}`, hint);
  if (status === 401) {
    const hint = 'set SKILLMOUNT_TOKEN to a token from the server, such as skillmount token --name <name> prints';
    if (!token) throw refuse('denied', 'needs a token', hint);
    throw refuse('denied', 'refused the token', `it may have expired or been revoked; ${hint}`);
  }
  if (status === 403 && headers['content-type']?.startsWith('text/plain')) {
    const hint = 'a share on loopback also needs to be told its name: skillmount serve --allow-host <name>';
    throw refuse('denied', 'refused the request', `check SKILLMOUNT_TOKEN; ${hint}`);
  }
  if (BUSY.includes(status)) throw refuse('unreachable', `answered ${status}`, "see the server's log");
  if (status >= 300 && status < 400) {
    const target = headers.location?.split('?')[0];
    throw refuse('not-found', `redirects to ${target}`, 'give the address that serves the files itself');
  }
  return status === 200;
}
