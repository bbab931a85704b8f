import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { parseDigest } from '../cache/digest.ts';
import { cacheOf, has } from '../cache/layout.ts';
import { type Options, withContext } from '../support/context.ts';
import { refuseHidden } from '../support/hidden.ts';
import { deriveSetToken, ensureToken, rotateToken } from '../support/token.ts';

export interface TokenOptions extends Options {
  /** Give a token that shows this set alone. */
  set?: string;
  rotate?: boolean;
}

export function token(options: TokenOptions = {}): Promise<{ token: string }> {
  return withContext(options, ({ home, mountPoint, warn }) => {
    refuseHidden(home);
    const set = options.set === undefined ? undefined : parseDigest(options.set);
    const own = options.rotate ? rotateToken(home) : ensureToken(home);
    if (options.rotate && existsSync(join(home, 'mount.json'))) {
      warn(`a WebDAV mount at ${mountPoint} keeps the old token until you run: skillmount mount`);
    }
    if (options.rotate && set) warn("every earlier token has stopped working, not only this set's");
    if (set && !has(cacheOf(home), 'sets', set))
      warn('the cache lacks this set, so the token shows nothing until it is fetched');
    return { token: set ? deriveSetToken(own, set) : own };
  });
}
