import { AREAS } from '../cache/layout.ts';
import { SkillmountError } from '../support/error.ts';

/** The address at which a proxy offers the share. */
export type PublicUrl = ReturnType<typeof parsePublicUrl>;

export function parsePublicUrl(text: string) {
  const url = URL.parse(text);
  const base = url?.pathname.replace(/\/+$/, '') ?? '';
  // The path goes into XML and HTML as it is.
  const isPlain = url && /^(\/[\w.~%+@-]+)*$/.test(base) && !(url.username || url.password || url.search || url.hash);
  if (!isPlain || !/^https?:$/.test(url.protocol)) {
    const hint = 'give the address that clients use, such as https://example.com/tools/skills';
    throw new SkillmountError('usage', '--public-url is not a plain http or https URL', hint);
  }
  // After a path such as /skills, the share cannot tell the proxy's folder from its own. There the proxy must remove it.
  const isAmbiguous = [...AREAS, '-'].includes(base.split('/')[1] ?? '-');
  return {
    /** With no trailing slash. */
    url: url.origin + base,
    hostname: url.hostname,
    /** The path that every href starts with. It is empty at the root. */
    base,
    /** A proxy may pass the path on or remove it. Gives the request's target without it in both cases. */
    strip(target: string) {
      if (isAmbiguous || !target.startsWith(base)) return target;
      const rest = target.slice(base.length);
      return rest.startsWith('/') ? rest : /^($|\?)/.test(rest) ? `/${rest}` : target;
    },
  };
}
