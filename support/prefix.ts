// An address names a source whatever its spelling: `github.com/acme/skills`, `git.example.com:8443/team/x`, `npm:@acme/x`.
// `allow_sources`, `serve --pull` and a token's `--source` are all lists of prefixes of addresses.
import { SkillmountError } from './error.ts';

/** Whether an address is one of these prefixes, or lies below one by whole segments. */
export function isUnder(address: string, prefixes: readonly string[]): boolean {
  // A server would resolve these to a path outside the prefix.
  if (/(^|\/)\.\.(\/|;|$)|\\|%(2e|2f|5c|25)/i.test(address)) return false;
  return prefixes.some((prefix) => `${address}/`.startsWith(`${prefix}/`));
}

/** A prefix as a user writes it, perhaps as a URL, in the spelling of addresses. */
export function parsePrefix(text: string): string {
  const bare = text.replace(/^(https?|ssh|git):\/\/([^/@]*@)?|(\.git)?\/*$/gi, '').replace(/^[\w.-]+@([^/:]+):/, '$1/');
  const [, host, path = ''] =
    /^(npm:[@\w][\w.-]*|\w[\w.-]*(?::\d+)?|\[[\da-f:]+\](?::\d+)?)(\/[^\s*?#]+)?$/i.exec(bare) ?? [];
  const prefix = host?.toLowerCase() + (ignoresCase(host ?? '') ? path.toLowerCase() : path);
  if (host && isUnder(prefix, [prefix])) return prefix;
  const hint = 'write a host and the first folders of a path, with no wildcard, such as github.com/acme or npm:@acme';
  throw new SkillmountError('usage', `"${text}" is not a prefix of sources`, hint);
}

/** On these hosts, `Acme/Skills` and `acme/skills` are one repository. On others they may be two. */
export function ignoresCase(host: string): boolean {
  return /^(github\.com|gitlab\.com|bitbucket\.org|dev\.azure\.com)$/i.test(host);
}
