// Addresses, and the `allow_sources` setting that is matched against them.
import { unescape as unescapeUrl } from 'node:querystring';
import type { Context } from '../../support/context.ts';
import { SkillmountError } from '../../support/error.ts';
import { redact } from '../../support/text.ts';

/** On these hosts, `Acme/Skills` and `acme/skills` are one repository. */
const IGNORES_CASE = /^(github\.com|gitlab\.com|bitbucket\.org|dev\.azure\.com)$/;

/**
 * A URL's host, port and path, without its scheme, its user or `.git`. A local URL has no address. Nor has one whose
 * path a server could read in two ways, since it might lead outside the prefix that it seems to be under.
 */
export function addressOfUrl(url: string): string | undefined {
  if (url.startsWith('npm:')) return url.replace(/\/+$/, '');
  // The scp form, user@host:path, is split here, since a URL parser would resolve its dots.
  const [, scpHost, scpPath] = /^(?:[^@/]*@)?([^:/]+):(?!\/\/)(.*)$/.exec(url) ?? [];
  const parsed = scpHost ? { protocol: 'ssh:', host: scpHost, pathname: scpPath ?? '' } : URL.parse(url);
  if (!parsed?.host || parsed.protocol === 'file:') return undefined;
  const segments = parsed.pathname
    .split('/')
    .filter(Boolean)
    .map((segment) => unescapeUrl(segment));
  if (segments.some((segment) => /^\.\.?($|;)|[/\\]|%(2e|2f|5c)/i.test(segment))) return undefined;
  const host = parsed.host.toLowerCase().replace(parsed.protocol === 'ssh:' ? /:22$/ : /^$/, '');
  const address = [host, ...segments].join('/').replace(/(\/.+)\.git$/, '$1');
  return IGNORES_CASE.test(host) ? address.toLowerCase() : address;
}

/** Whether an address is one of the prefixes, or lies below one. A prefix may be written with a scheme or without. */
export function isUnder(address: string | undefined, prefixes: readonly string[]): boolean {
  return prefixes.some((written) => {
    const prefix = addressOfUrl(/^npm:|:\/\/|@.*:/.test(written) ? written : `https://${written}`);
    return address && prefix && `${address}/`.startsWith(`${prefix}/`);
  });
}

/** Refuses a URL that is about to be fetched, if the settings list the allowed sources and it is under none. */
export function checkAllowed({ settings }: Context, url: string): void {
  const prefixes = settings.allow_sources;
  if (!prefixes || isUnder(addressOfUrl(url), prefixes)) return;
  throw new SkillmountError(
    'denied',
    `${redact(url)} is not among the allowed sources`,
    `use a source under ${prefixes.join(', ') || 'an allowed prefix'}, or have its prefix added to allow_sources in the settings (for a share, to --pull)`,
  );
}

/** For a request's `follow`: a redirect to a URL that is not allowed is an error. */
export function mayFollow(context: Context): (target: URL) => boolean {
  return ({ href }) => {
    checkAllowed(context, href.replace(/\/(info\/refs\?.*|git-upload-pack)$/, ''));
    return true;
  };
}
