import { randomBytes } from 'node:crypto';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { type Digest, type PrefixedDigest, parseDigest, prefixed } from '../cache/digest.ts';
import { cacheOf, has, initCache } from '../cache/layout.ts';
import type { Context, Options } from '../support/context.ts';
import { parseDuration } from '../support/duration.ts';
import { SkillmountError } from '../support/error.ts';
import { unlinkIfExists } from '../support/files.ts';
import { refuseHidden } from '../support/hidden.ts';
import { withMutex } from '../support/mutex.ts';
import { type ListedToken, readTokenList, signToken, writeTokenList } from '../support/named-tokens.ts';
import { inHome } from '../support/paths.ts';
import { didYouMean } from '../support/text.ts';
import { deriveSetToken, ensureToken, rotateToken, secretsOf } from '../support/token.ts';
import { readPrefixes } from './share/prefixes.ts';

export interface TokenOptions extends Options {
  /** Make a named token, which has a lifetime and can be listed and revoked. */
  name?: string;
  /** A named token shows only what sources under these prefixes gave, such as `github.com/acme`. */
  sources?: readonly string[];
  /** Give a token that shows this set alone. */
  set?: string;
  /** How long a named token lasts, such as `12h`. Default: `90d`. */
  ttl?: string;
  rotate?: boolean;
}

export interface RevokeTokenOptions extends Options {
  name: string;
}

/** A named token, without the token itself. */
export interface TokenInfo {
  name: string;
  sources: string[] | null;
  set: PrefixedDigest | null;
  /** In ISO 8601. */
  expires: string;
}

const LONGEST_MS = parseDuration('3650d');

export async function token(context: Context, options: TokenOptions): Promise<{ token: string } & Partial<TokenInfo>> {
  const { home, warn } = context;
  refuseHidden(home);
  const set = options.set === undefined ? undefined : parseDigest(options.set);
  const named = describeNew(context, options, set);
  if (options.rotate) await rotate(context, Boolean(set || named));
  const secret = ensureToken(secretsOf(context));
  if (set && !named && !has(cacheOf(home), 'sets', set))
    warn('share', 'the cache lacks this set, so the token shows nothing until it is fetched');
  if (!named) return { token: set ? deriveSetToken(secret, set) : secret };
  await editList(context, (tokens) => {
    if (!tokens.some(({ name, revoked }) => name === named.name && !revoked)) return [...tokens, named];
    const hint = `choose another name, or end that one first: skillmount token --revoke ${named.name}`;
    throw new SkillmountError('conflict', `there is a token called ${named.name} already`, hint);
  });
  return { token: await signToken(secret, named), ...infoOf(named) };
}

export function listTokens(context: Context): { tokens: TokenInfo[] } {
  refuseHidden(context.home);
  return { tokens: readTokenList(secretsOf(context)).flatMap((listed) => (listed.revoked ? [] : infoOf(listed))) };
}

/** The token stays in the list, marked, until it would have expired. */
export async function revokeToken(context: Context, { name }: RevokeTokenOptions): Promise<TokenInfo> {
  const { tokens } = listTokens(context);
  const found = tokens.find((listed) => listed.name === name);
  if (!found) {
    const names = tokens.map((listed) => listed.name);
    const hint = `${didYouMean(name, names)}skillmount token --list shows those that are in force`;
    throw new SkillmountError('not-found', `there is no token called ${name}`, hint);
  }
  await editList(context, (all) => all.map((listed) => (listed.name === name ? { ...listed, revoked: true } : listed)));
  return found;
}

function describeNew(
  context: Context,
  { name, sources, ttl }: TokenOptions,
  set: Digest | undefined,
): ListedToken | undefined {
  const usage = (message: string, hint: string) => new SkillmountError('usage', message, hint);
  if (name === undefined) {
    if (sources || ttl) throw usage('--source and --ttl are for a named token', 'add --name <name>');
    return undefined;
  }
  if (!/^\w[\w.@/-]{0,99}$/.test(name))
    throw usage(`"${name}" is not a token's name`, 'use up to 100 letters, digits and the signs . _ - @ /');
  if (sources && set) throw usage('a token shows either sources or one set', 'pass --source or --set');
  const lifetime = parseDuration(ttl ?? '90d');
  if (lifetime < 1000 || lifetime > LONGEST_MS) throw usage(`a token cannot last ${ttl}`, 'give from 1s to 3650d');
  const expires = new Date(Math.ceil((Date.now() + lifetime) / 1000) * 1000).toISOString();
  return {
    id: randomBytes(16).toString('hex'),
    name,
    sources: sources && readPrefixes(context, sources),
    set,
    expires,
  };
}

async function rotate(context: Context, isNarrow: boolean): Promise<void> {
  const secrets = secretsOf(context);
  await withListMutex(context, () => {
    rotateToken(secrets);
    unlinkIfExists(inHome(secrets, 'namedTokens'));
  });
  if (existsSync(inHome(context.home, 'savedMount')))
    context.warn(
      'share',
      `a WebDAV mount at ${context.mountPoint} keeps the old token until you run: skillmount mount`,
    );
  if (isNarrow) context.warn('share', 'every earlier token has stopped working, not only those like this one');
}

function editList(context: Context, edit: (tokens: ListedToken[]) => ListedToken[]): Promise<void> {
  const secrets = secretsOf(context);
  return withListMutex(context, () => writeTokenList(secrets, edit(readTokenList(secrets))));
}

function withListMutex(context: Context, action: () => void): Promise<void> {
  const cache = cacheOf(context.home);
  initCache(cache);
  return withMutex(context, join(cache.mutexes, 'tokens'), action);
}

function infoOf({ name, sources, set, expires }: ListedToken): TokenInfo {
  return { name, sources: sources ?? null, set: set ? prefixed(parseDigest(set)) : null, expires };
}
