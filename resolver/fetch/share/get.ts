import { buffer } from 'node:stream/consumers';
import type { Context } from '../../../support/context.ts';
import { SkillmountError } from '../../../support/error.ts';
import { BUSY, type HttpResponse, request } from '../../../support/http.ts';
import { checkLimit, measured } from '../../../support/limits.ts';
import { type ShareAddress, shareRequest } from './request.ts';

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
  path: () => string,
  read: (body: AsyncIterable<Buffer>, response: HttpResponse) => Promise<T>,
  headers?: Record<string, string>,
): Promise<T | undefined> {
  return request(context, shareRequest(share, path, headers), (response) =>
    isShown(share, response) ? read(response.body, response) : undefined,
  );
}

/** Gets one of the share's JSON documents. Gives nothing if the share does not show it, or is a static server. */
export function getJson({ context, share }: Client, path: string, retry?: 'never') {
  return request(context, { ...shareRequest(share, () => path), ...(retry && { retry }) }, (response) =>
    isShown(share, response) ? readJson(response) : undefined,
  );
}

/** Gives nothing for a body that is not a JSON object. Nothing in the object can be trusted to have its type. */
export async function readJson({ headers, body }: HttpResponse): Promise<Record<string, unknown> | undefined> {
  if (!headers['content-type']?.startsWith('application/json')) return undefined;
  const bytes = await buffer(measured(body, (size) => checkLimit('indexBytes', size, "the share's answer")));
  try {
    return Object(JSON.parse(bytes.toString()));
  } catch {
    return undefined;
  }
}

/** A static server or CDN has many ways to say that a path is not there: S3's is 403 in XML, and a long query gets 414. */
export function isShown({ url, token }: ShareAddress, { status, headers }: HttpResponse): boolean {
  if (status === 401) {
    throw new SkillmountError(
      'denied',
      `the share at ${url} ${token ? 'refused the token' : 'needs a token'}`,
      `${token ? 'it may have expired or been revoked; ' : ''}set SKILLMOUNT_TOKEN to a token from the server, such as skillmount token --name <name> prints`,
    );
  }
  if (status === 403 && headers['content-type']?.startsWith('text/plain')) {
    throw new SkillmountError(
      'denied',
      `the share at ${url} refused the request`,
      'check SKILLMOUNT_TOKEN; a share on loopback also needs to be told its name: skillmount serve --allow-host <name>',
    );
  }
  if (BUSY.includes(status)) {
    throw new SkillmountError('unreachable', `the share at ${url} answered ${status}`, "see the server's log");
  }
  if (status >= 300 && status < 400) {
    throw new SkillmountError(
      'not-found',
      `the share at ${url} redirects to ${headers.location?.split('?')[0]}`,
      'give the address that serves the files itself',
    );
  }
  return status === 200;
}
