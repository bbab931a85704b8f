import { existsSync } from 'node:fs';
import { parseDigest } from '../cache/digest.ts';
import { cacheOf, has } from '../cache/layout.ts';
import type { Context, Options } from '../support/context.ts';
import { refuseHidden } from '../support/hidden.ts';
import { inHome } from '../support/paths.ts';
import { deriveSetToken, ensureToken, rotateToken } from '../support/token.ts';

export interface TokenOptions extends Options {
  /** Give a token that shows this set alone. */
  set?: string;
  rotate?: boolean;
}

export async function token(context: Context, options: TokenOptions): Promise<{ token: string }> {
  const { home, mountPoint, warn } = context;
  refuseHidden(home);
  const set = options.set === undefined ? undefined : parseDigest(options.set);
  const own = options.rotate ? rotateToken(home) : ensureToken(home);
  if (options.rotate && existsSync(inHome(home, 'savedMount'))) {
    warn('share', `a WebDAV mount at ${mountPoint} keeps the old token until you run: skillmount mount`);
  }
  if (options.rotate && set) warn('share', "every earlier token has stopped working, not only this set's");
  if (set && !has(cacheOf(home), 'sets', set))
    warn('share', 'the cache lacks this set, so the token shows nothing until it is fetched');
  return { token: set ? deriveSetToken(own, set) : own };
}
