import type { Context } from '../../support/context.ts';
import { parsePrefix } from '../../support/prefix.ts';

/** Reads the values of `--pull` or `--source`. Each is a prefix, or several with commas between them. */
export function readPrefixes({ warn }: Context, values: readonly string[]): string[] {
  return values
    .flatMap((value) => value.split(','))
    .map((text) => {
      const prefix = parsePrefix(text.trim());
      // In a manifest `acme/skills` is on GitHub, but a prefix starts with its host, which may have no dot.
      if (/^(?!localhost\b)[\w-]+(\/|$)/.test(text.trim()))
        warn(
          'share',
          `${prefix} starts with a host called ${prefix.split('/')[0]}; for GitHub, write github.com/${prefix}`,
        );
      return prefix;
    });
}
