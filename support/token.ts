import { createHmac, randomBytes } from 'node:crypto';
import { linkSync, renameSync } from 'node:fs';
import { resolve } from 'node:path';
import type { Context } from './context.ts';
import { ignoring } from './error.ts';
import { readIfExists } from './files.ts';
import { prepareHome } from './home.ts';
import { inHome } from './paths.ts';
import { decode } from './text.ts';
import { createFile, withTemporary } from './write.ts';

/** The folder of the machine's token and of the list of named tokens. Replicas are all given the same one. */
export function secretsOf({ env, cwd, home }: Context): string {
  return env.SKILLMOUNT_SECRETS ? resolve(cwd, env.SKILLMOUNT_SECRETS) : home;
}

export function readToken(secrets: string): string | undefined {
  const bytes = readIfExists(inHome(secrets, 'token'));
  return (bytes && decode(bytes).trim()) || undefined;
}

/** This machine's token, made on first use. */
export function ensureToken(secrets: string): string {
  const existing = readToken(secrets);
  if (existing) return existing;
  // A link fails if the name is taken, so of two first users one wins, and both read its token.
  writeToken(secrets, (temporary, file) => ignoring(['EEXIST'], () => linkSync(temporary, file)));
  return readToken(secrets) ?? rotateToken(secrets);
}

/** Replaces the token, and with it every token that it has signed. */
export function rotateToken(secrets: string): string {
  return writeToken(secrets, renameSync);
}

/** A token for one set: `<set digest>.<signature>`. The server keeps no list, and checks one by deriving it again. */
export function deriveSetToken(token: string, set: string): string {
  return `${set}.${createHmac('sha256', token).update(`set ${set}`).digest('hex').slice(0, 32)}`;
}

function writeToken(secrets: string, put: (from: string, to: string) => void): string {
  const token = randomBytes(24).toString('hex');
  prepareHome(secrets);
  withTemporary(inHome(secrets, 'token'), (temporary) => {
    createFile(temporary, `${token}\n`, { mode: 0o600, flush: true });
    put(temporary, inHome(secrets, 'token'));
  });
  return token;
}
