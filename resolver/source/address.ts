// Addresses, and the `allow_sources` setting that is matched against them.
import type { Context } from '../../support/context.ts';
import type { Env } from '../../support/env.ts';
import { SkillmountError } from '../../support/error.ts';
import { ignoresCase, isUnder, parsePrefix } from '../../support/prefix.ts';
import { redact } from '../../support/text.ts';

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
  const segments = parsed.pathname.split('/').filter(Boolean);
  if (segments.some((segment) => /^\.\.?($|;)|\\|%(2e|2f|5c|25)/i.test(segment))) return undefined;
  const host = parsed.host.toLowerCase().replace(parsed.protocol === 'ssh:' ? /:22$/ : /^$/, '');
  const address = [host, ...segments].join('/').replace(/(\/.+)\.git$/, '$1');
  return ignoresCase(host) ? address.toLowerCase() : address;
}

/** Whether a URL is one of the prefixes, or lies below one. */
export function isUrlUnder(url: string, prefixes: readonly string[]): boolean {
  const address = addressOfUrl(url);
  return address !== undefined && isUnder(address, prefixes);
}

/** Refuses a URL that is about to be fetched, if the settings list the allowed sources and it is under none. */
export function checkAllowed({ settings }: Context, url: string): void {
  const prefixes = settings.allow_sources;
  if (!prefixes || isUrlUnder(url, prefixes.map(parsePrefix))) return;
  throw new SkillmountError(
    'denied',
    `${redact(url)} is not among the allowed sources`,
    `use a source under ${prefixes.join(', ') || 'an allowed prefix'}, or have its prefix added to allow_sources in the settings (for a share, to --pull)`,
  );
}

export function isShareOnlyIn(env: Env): boolean {
  return !/^(0|false|)$/.test(env.SKILLMOUNT_SHARE_ONLY ?? '');
}

/** For a request's `follow`: a redirect to a URL that is not allowed is an error. */
export function mayFollow(context: Context): (target: URL) => boolean {
  return ({ href }) => {
    checkAllowed(context, href.replace(/\/(info\/refs\?.*|git-upload-pack)$/, ''));
    return true;
  };
}

export function isLoopback({ hostname }: URL): boolean {
  return /^(localhost|127(\.\d+){3}|\[::1\])$/.test(hostname);
}
