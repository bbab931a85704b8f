import type { Context } from '../../../support/context.ts';
import { SkillmountError } from '../../../support/error.ts';
import { BUSY, type HttpResponse, request } from '../../../support/http.ts';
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
): Promise<T | undefined> {
  return request(context, shareRequest(share, path), (response) =>
    isShown(share, response) ? read(response.body, response) : undefined,
  );
}

/** A static server or CDN has many ways to say that a path is not there: S3's is 403 in XML, and a long query gets 414. */
function isShown({ url, token }: ShareAddress, { status, headers }: HttpResponse): boolean {
  if (status === 401) {
    throw new SkillmountError(
      'denied',
      `the share at ${url} ${token ? 'refused the token' : 'needs a token'}`,
      'set SKILLMOUNT_TOKEN to what this prints on the server: skillmount token --set <digest>',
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
