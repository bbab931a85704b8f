// Requests to an OCI registry, with its ways of logging in: https://distribution.github.io/distribution/spec/auth/

import { z } from 'zod';
import type { Context } from '../../../support/context.ts';
import { SkillmountError } from '../../../support/error.ts';
import { BUSY, type HttpRequest, type HttpResponse, request } from '../../../support/http.ts';
import { parseJson } from '../../../support/shape.ts';
import { isLoopback } from '../../source/address.ts';
import { isUntrusted, lacksTls, trustHint } from '../share/request.ts';
import { parseRegistryAddress, type RegistryAddress } from './address.ts';
import { type Credentials, findCredentials } from './credentials.ts';
import { readSmall } from './image.ts';

export interface Registry extends RegistryAddress {
  context: Context;
  actions: 'pull' | 'pull,push';
  credentials?: Credentials;
  /** The header that the last challenge led to. */
  authorization?: string;
}

type Call = Pick<HttpRequest, 'method' | 'headers' | 'body'>;

const Token = z
  .string()
  .regex(/^[!-~]+$/)
  .optional()
  .catch(undefined);
const TokenReply = z.object({ token: Token, access_token: Token });
const ErrorReply = z.object({ errors: z.array(z.object({ message: z.string() })) });

export function openRegistry(context: Context, url: string, actions: Registry['actions']): Registry {
  return { ...parseRegistryAddress(url), context, actions };
}

/** Sends a request to `target`, a path within the repository or a URL. If the registry asks, logs in and sends it again. */
export async function call<T>(
  registry: Registry,
  target: string | URL,
  options: Call,
  read: (response: HttpResponse) => T | Promise<T>,
): Promise<T> {
  for (let hasLoggedIn = false; ; ) {
    const { context, origin, authorization } = registry;
    const url = new URL(target, baseOf(registry));
    // Blobs are often kept on another host. That host gets no credentials, and may not ask for any.
    let isElsewhere = url.origin !== origin;
    const headers = { ...options.headers, ...(authorization && !isElsewhere && { authorization }) };
    const follow = (next: URL) => {
      isElsewhere ||= next.origin !== origin;
      return true;
    };
    const fail = (cause: Error) => unreachable(registry, cause);
    const outcome = await request(context, { ...options, url: url.href, headers, follow, fail }, async (response) => {
      const challenge = response.status === 401 && response.headers['www-authenticate'];
      return challenge && !hasLoggedIn && !isElsewhere ? { challenge } : { value: await read(response) };
    }).catch((error) => {
      // As Docker does, this takes a registry on loopback for one that may have no TLS.
      if (!(lacksTls(error.cause) && isLoopback(url) && !isElsewhere && origin.startsWith('https:'))) throw error;
      registry.origin = `http://${registry.host}`;
    });
    if (!outcome) continue;
    if (outcome.challenge === undefined) return outcome.value;
    await logIn(registry, outcome.challenge);
    hasLoggedIn = true;
  }
}

export function baseOf({ origin, repository }: Registry): string {
  return `${origin}/v2/${repository}/`;
}

/** Whether a secret or an upload may go to an address that the registry names. TLS is never given up. */
export function isSafeTarget({ origin }: Registry, url: URL): boolean {
  const own = new URL(origin);
  const isSameHost = url.hostname === own.hostname || (isLoopback(url) && isLoopback(own));
  return url.protocol === 'https:' || (url.protocol === own.protocol && isSameHost);
}

async function logIn(registry: Registry, challenge: string): Promise<void> {
  registry.credentials ??= await findCredentials(registry.context, registry);
  const { basic } = registry.credentials ?? {};
  const bearer = /(?:^|, *)bearer (.*)/i.exec(challenge)?.[1];
  registry.authorization = bearer ? `Bearer ${await requestToken(registry, bearer)}` : basic && `Basic ${basic}`;
}

async function requestToken(registry: Registry, challenge: string): Promise<string> {
  const parameter = (name: string) => new RegExp(`\\b${name}="?([^",]*)`, 'i').exec(challenge)?.[1] ?? '';
  const realm = URL.parse(parameter('realm'));
  if (!realm || !isSafeTarget(registry, realm)) {
    const message = `the registry at ${registry.url} names a token server that is not an https URL`;
    throw new SkillmountError(
      'denied',
      message,
      "no credentials were sent; correct the realm in the registry's settings",
    );
  }
  const { basic, refreshToken } = registry.credentials ?? {};
  const fields = { service: parameter('service'), scope: `repository:${registry.repository}:${registry.actions}` };
  let options: Call = { headers: basic ? { authorization: `Basic ${basic}` } : {} };
  if (refreshToken) {
    const form = { ...fields, grant_type: 'refresh_token', client_id: 'skillmount', refresh_token: refreshToken };
    const headers = { 'content-type': 'application/x-www-form-urlencoded' };
    options = { method: 'POST', headers, body: String(new URLSearchParams(form)) };
  } else {
    for (const [name, value] of Object.entries(fields)) if (value) realm.searchParams.set(name, value);
  }
  const follow = (next: URL) => next.origin === realm.origin;
  const fail = (cause: Error) => unreachable({ url: `${registry.url} (its token server, ${realm.origin})` }, cause);
  return request(registry.context, { ...options, url: realm.href, follow, fail }, async (response) => {
    // OAuth refuses a refresh token with 400.
    await expectStatus(registry, response.status === 400 ? { ...response, status: 401 } : response, 200);
    const { data } = TokenReply.safeParse(parseJson(await readSmall(registry, response.body)));
    const token = data?.token ?? data?.access_token;
    if (token) return token;
    throw new SkillmountError('denied', `the token server ${realm.origin} gave no token`, "see that server's log");
  });
}

/** Turns any other status into an error, with the registry's own words. */
export async function expectStatus(registry: Registry, { status, body }: HttpResponse, ...expected: number[]) {
  if (expected.includes(status)) return;
  const { url, host, actions, credentials } = registry;
  const said = ErrorReply.safeParse(parseJson(await readSmall(registry, body))).data?.errors[0]?.message;
  const detail = said ? `: ${said.replace(/\p{C}/gu, ' ').slice(0, 200)}` : '';
  if (status === 401 || status === 403) {
    const problem = credentials ? `refused the credentials from ${credentials.origin}` : 'needs credentials';
    const right = actions === 'pull' ? 'pull from' : 'push to';
    const hint = `run docker login ${host} or podman login ${host}, as a user who may ${right} that repository`;
    throw new SkillmountError('denied', `the registry at ${url} ${problem}${detail}`, hint);
  }
  const message = `the registry at ${url} answered ${status}${detail}`;
  if (BUSY.includes(status)) throw new SkillmountError('unreachable', message, 'try again later');
  const hint = 'check that this is a registry, and that the repository exists and takes OCI images';
  throw new SkillmountError(status === 404 ? 'not-found' : 'unsupported', message, hint);
}

function unreachable({ url }: { url: string }, cause: Error): SkillmountError {
  const because = (reason: string, hint: string) =>
    new SkillmountError('unreachable', `cannot reach the registry at ${url}: ${reason}`, hint);
  if (lacksTls(cause)) return because('it does not speak TLS', 'if that is intended, write oci+http://');
  const hint = isUntrusted(cause) ? trustHint('registry') : 'check the address, and try again';
  return because(cause.message || cause.name, hint);
}
