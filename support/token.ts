import { createHmac, randomBytes } from 'node:crypto';
import { linkSync, renameSync } from 'node:fs';
import { ignoring } from './error.ts';
import { readIfExists } from './files.ts';
import { prepareHome } from './home.ts';
import { inHome } from './paths.ts';
import { decode } from './text.ts';
import { createFile, withTemporary } from './write.ts';

export function readToken(home: string): string | undefined {
  const bytes = readIfExists(inHome(home, 'token'));
  return (bytes && decode(bytes).trim()) || undefined;
}

/** This machine's token, made on first use. */
export function ensureToken(home: string): string {
  const existing = readToken(home);
  if (existing) return existing;
  // A link fails if the name is taken, so of two first users one wins, and both read its token.
  writeToken(home, (temporary, file) => ignoring(['EEXIST'], () => linkSync(temporary, file)));
  return readToken(home) ?? rotateToken(home);
}

/** Replaces the token, and with it every set token. */
export function rotateToken(home: string): string {
  return writeToken(home, renameSync);
}

/** A token for one set: `<set digest>.<signature>`. The server keeps no list, and checks one by deriving it again. */
export function deriveSetToken(token: string, set: string): string {
  return `${set}.${createHmac('sha256', token).update(`set ${set}`).digest('hex').slice(0, 32)}`;
}

function writeToken(home: string, put: (from: string, to: string) => void): string {
  const token = randomBytes(24).toString('hex');
  prepareHome(home);
  withTemporary(inHome(home, 'token'), (temporary) => {
    createFile(temporary, `${token}\n`, { mode: 0o600, flush: true });
    put(temporary, inHome(home, 'token'));
  });
  return token;
}
