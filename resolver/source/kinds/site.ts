import type { Kind, SiteSpec } from '../spec.ts';
import { bareUrl, credentialsOf, httpUrl } from '../urls.ts';

const WELL_KNOWN =
  /^(\w+:\/\/.+?)\/+\.well-known\/(?:agent-skills|skills)(?:\/(?!index\.json$)([^/]+)(?:\/.*)?|\/index\.json)?$/;

/** A site with a well-known index of skills. The source is the URL in front of `/.well-known/`. */
export const site: Kind<SiteSpec> = {
  parse(text, known) {
    const url = httpUrl(text);
    if (!url) return undefined;
    const [, source = known ? bareUrl(url) : undefined, path] = WELL_KNOWN.exec(bareUrl(url)) ?? [];
    return source ? { kind: 'site', source, ...credentialsOf(url), ...(path && { path }) } : undefined;
  },
  open: async (place, spec) => (await import('../web/site.ts')).openSite(place, spec),
};
