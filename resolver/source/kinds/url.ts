import { hasCode, SkillmountError } from '../../../support/error.ts';
import type { Kind, OpenOptions, UrlSpec, Workplace } from '../spec.ts';
import { bareUrl, credentialsOf, httpUrl, parsePage, queryOf } from '../urls.ts';
import { tokenFor } from '../web/token.ts';
import { file } from './file.ts';
import { git } from './git.ts';
import { site } from './site.ts';

const SERVER_DOWN = /timed out|connect|resolve host|ECONN|ENOTFOUND/;

/** An http URL that no other kind recognises. It is tried as each kind until one answers, and is pinned as that one. */
export const url: Kind<UrlSpec> = {
  parse(text) {
    const url = httpUrl(text);
    if (!url || parsePage(url)) return undefined;
    return { kind: 'url', source: bareUrl(url), ...credentialsOf(url), ...queryOf(url) };
  },
  resolve: (place, spec, since) =>
    askEach(place, spec, async (kind, one) => {
      if (kind.resolve) return kind.resolve(place, one, since);
      // This kind has no versions, but only opening the URL shows that it is of this kind.
      await kind.open(place, one);
      return undefined;
    }),
  open: (place, spec) =>
    askEach(place, spec, async (kind, one) => ({ source: one.source, ...(await kind.open(place, one)) })),
};

async function askEach<T>(
  { context }: Workplace,
  spec: OpenOptions<UrlSpec>,
  ask: (kind: Kind, spec: OpenOptions) => Promise<T>,
): Promise<T> {
  const { source, query = '' } = spec;
  const asRepository: OpenOptions = { ...spec, kind: 'git', url: source };
  if (spec.ref || spec.commit) return ask(git, asRepository);
  const address = new URL(source);
  // git would ask on the terminal for a private site's password, so it goes last where a site is the more likely.
  const order: Kind[] = address.pathname === '/' || tokenFor(context, address) ? [site, file, git] : [git, site, file];
  const failures: SkillmountError[] = [];
  for (const kind of order) {
    try {
      return await ask(kind, kind === git ? asRepository : { ...spec, ...kind.parse(source + query, true) });
    } catch (error) {
      if (!hasCode(error, 'unreachable', 'denied', 'not-found', 'usage')) throw error;
      const failure = error as SkillmountError;
      // A server that is silent or down would be so for the other kinds too.
      if (SERVER_DOWN.test(failure.message.replace(source, ''))) throw failure;
      failures.push(failure);
    }
  }
  const [first, ...others] = failures as [SkillmountError, ...SkillmountError[]];
  const also = others.map(({ message }) => `\nalso tried: ${message}`);
  throw new SkillmountError(first.code, first.message, first.hint + [...new Set(also)].join(''));
}
