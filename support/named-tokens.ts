// A named token is a JSON Web Token, signed with the machine's token. It carries its own name, scope and lifetime, so
// any share with the same secret accepts it. The list beside the secret exists only to show tokens and to revoke them.
import { createHmac } from 'node:crypto';
import { errors, jwtVerify, SignJWT } from 'jose';
import { SkillmountError } from './error.ts';
import { readIfExists } from './files.ts';
import { inHome } from './paths.ts';
import { decode } from './text.ts';
import { replaceFile } from './write.ts';

/** What a named token says. With neither `set` nor `sources` it shows everything. */
export interface NamedToken {
  id: string;
  name: string;
  sources?: string[];
  /** Bare hex digits. */
  set?: string;
  /** In ISO 8601. */
  expires: string;
}

export type ListedToken = NamedToken & { revoked?: boolean };

type Claims = { jti: string; sub: string; exp: number } & Pick<NamedToken, 'set' | 'sources'>;

export function signToken(secret: string, { id, name, sources, set, expires }: NamedToken): Promise<string> {
  const claims: Claims = { jti: id, sub: name, exp: Date.parse(expires) / 1000, sources, set };
  return new SignJWT(claims).setProtectedHeader({ alg: 'HS256' }).sign(keyOf(secret));
}

/** Gives nothing for a token that is malformed or was signed with another secret. The caller must check `expires`. */
export async function verifyToken(secret: string, token: string): Promise<NamedToken | undefined> {
  try {
    const options = { algorithms: ['HS256'], requiredClaims: ['jti', 'sub', 'exp'], currentDate: new Date(0) };
    const { jti, sub, exp, sources, set } = (await jwtVerify<Claims>(token, keyOf(secret), options)).payload;
    return { id: jti, name: sub, sources, set, expires: new Date(exp * 1000).toISOString() };
  } catch (error) {
    if (error instanceof errors.JOSEError) return undefined;
    throw error;
  }
}

/** The tokens that have not expired. A list that cannot be read is an error, since it may hold revocations. */
export function readTokenList(secrets: string): ListedToken[] {
  const file = inHome(secrets, 'namedTokens');
  const bytes = readIfExists(file);
  try {
    const tokens: ListedToken[] = bytes ? JSON.parse(decode(bytes)).tokens : [];
    return tokens.filter(({ expires }) => !(Date.parse(expires) <= Date.now()));
  } catch (cause) {
    const hint = 'restore it, or end every token with: skillmount token --rotate';
    throw new SkillmountError('invalid-file', `${file} is not a list of tokens`, hint, { cause });
  }
}

export function writeTokenList(secrets: string, tokens: readonly ListedToken[]): void {
  const content = `${JSON.stringify({ version: 1, tokens }, null, 2)}\n`;
  replaceFile(inHome(secrets, 'namedTokens'), content, { mode: 0o600, flush: true });
}

/** Set tokens are signed with the secret itself. A key of its own keeps the two kinds of signature apart. */
function keyOf(secret: string): Buffer {
  return createHmac('sha256', secret).update('named tokens').digest();
}
