// The requests that sites, files and packages are fetched with.
import { createHash, randomUUID } from 'node:crypto';
import { appendFileSync } from 'node:fs';
import { STATUS_CODES } from 'node:http';
import { join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import type { Content } from '../../../cache/draft.ts';
import type { Context } from '../../../support/context.ts';
import { SkillmountError } from '../../../support/error.ts';
import { readChunks } from '../../../support/files.ts';
import { isSilence, request } from '../../../support/http.ts';
import { checkLimit, type Limit, measured } from '../../../support/limits.ts';
import { pause } from '../../../support/pause.ts';
import { parseJson } from '../../../support/shape.ts';
import { decode, redact } from '../../../support/text.ts';
import { createFile } from '../../../support/write.ts';
import { checkAllowed, isLoopback } from '../address.ts';
import { stalled } from '../git/remote.ts';
import type { FileSpec, SiteSpec } from '../spec.ts';
import { tokenFor } from './token.ts';

/** How one source's URLs are asked for. */
export interface Access {
  context: Context;
  /** The Authorization header for a URL, if it is to get one. */
  authorization(url: URL): string | undefined;
  /** What to do when the server refuses. */
  hint: string;
  /** The user's own registry. `allow_sources` names packages, so it is not applied to URLs here. */
  registry?: string;
  /** Certificates to trust, in PEM. */
  trust?: string;
  onRedirect?(target: URL): void;
}

/** Credentials go only to the source's own origin, even if the user has a token for a host that it links to. */
export function accessTo(context: Context, { source, credentials }: FileSpec | SiteSpec): Access {
  const own = new URL(source);
  const token = tokenFor(context, own);
  const login = credentials && Buffer.from(`${credentials.username}:${credentials.password}`).toString('base64');
  const header = login ? `Basic ${login}` : token && `Bearer ${token}`;
  return {
    context,
    authorization: ({ origin }) => (origin === own.origin ? header : undefined),
    hint: `a private site needs a token: set SKILLMOUNT_SITE_TOKENS=${own.host}=<token>, or site_tokens in the settings`,
  };
}

/** The JSON at a URL. Nothing if it is something else, as from a site that answers every path with its front page. */
export async function getJson(access: Access, url: string, accept = 'application/json'): Promise<unknown> {
  return parseJson(decode(await get(access, url, buffer, 'listingBytes', accept)));
}

/** Gives what `read` makes of a URL's content. A status of 404 or 410 is the error `not-found`. */
export function get<T>(
  access: Access,
  text: string,
  read: (body: AsyncIterable<Buffer>) => Promise<T>,
  limit: Limit = 'downloadBytes',
  accept = '*/*',
): Promise<T> {
  const { context, trust } = access;
  const url = checkUrl(access, text);
  const authorization = access.authorization(url);
  if (/[^ -~]/.test(authorization ?? ''))
    throw new SkillmountError(
      'usage',
      `the token for ${url.host} has a character that a header cannot hold`,
      'copy it again',
    );
  const headers = { accept, ...(authorization && { authorization }) };
  const cannot = (cause: string) => redact(`cannot fetch ${url.origin}${url.pathname}: ${cause}`);
  const unreachable = (cause: string) =>
    new SkillmountError('unreachable', cannot(cause), 'check the address and the network, then try again');
  const fail = (cause: Error) =>
    isSilence(cause) ? stalled(url.origin + url.pathname, context.timeout) : unreachable(cause.message);
  const follow = (target: URL) => {
    checkUrl(access, target.href);
    access.onRedirect?.(target);
    return true;
  };
  return request(context, { url: url.href, headers, limit, trust, follow, fail }, ({ status, body }) => {
    if (status === 200) return read(body);
    const answer = `it answered ${status} ${STATUS_CODES[status] ?? ''}`.trim();
    if (status === 401 || status === 403) throw new SkillmountError('denied', cannot(answer), access.hint);
    if (status === 404 || status === 410)
      throw new SkillmountError('not-found', cannot(answer), `check the address; ${access.hint}`);
    // An error with a cause is not tried again, and the client has already tried a busy server several times.
    throw Object.assign(unreachable(answer), { cause: new Error(answer) });
  });
}

function checkUrl({ context, registry }: Access, text: string): URL {
  const url = URL.parse(text);
  if (!url || !(url.protocol === 'https:' || (url.protocol === 'http:' && isLoopback(url)))) {
    throw new SkillmountError(
      'usage',
      `${redact(text)} is not an https URL`,
      'use https: over plain http anyone on the way could choose what is pinned, so that is for loopback alone',
    );
  }
  if (url.origin !== registry) checkAllowed(context, url.href);
  return url;
}

/** Writes content to a new file in `scratch`, and gives its path. */
export async function save(scratch: string, content: Content, subject: string): Promise<string> {
  const file = join(scratch, `download-${randomUUID()}`);
  createFile(file, '');
  for await (const chunk of measured(content, (size) => checkLimit('downloadBytes', size, subject))) {
    appendFileSync(file, chunk);
    await pause();
  }
  return file;
}

/** A file's hash, in the notation of Subresource Integrity. */
export function integrityOf(file: string, algorithm = 'sha256'): string {
  const hash = createHash(algorithm);
  for (const chunk of readChunks(file)) hash.update(chunk);
  return `${algorithm}-${hash.digest('base64')}`;
}
