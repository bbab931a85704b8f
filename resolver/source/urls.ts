// Reading http URLs, as people copy them from a browser.
import { unescape as unescapeUrl } from 'node:querystring';
import { checkRef, checkSubpath, type FileSpec, type GitSpec } from './spec.ts';

export const ARCHIVE = /\.(skill|zip|tgz|tar|tar\.gz)$/i;
/** Hosts that serve repositories, and no sites. */
export const FORGE = /^(www\.)?(github\.com|gitlab\.com|bitbucket\.org|codeberg\.org)$/;

/** Pages that show a folder or a file, by host and path. Each pattern gives the repository, then `<ref>/<path>`. */
const PAGES = [
  // GitLab.
  /^(.+?)\/-\/(?:tree|blob|raw)\/(.+)$/,
  // Gitea and Forgejo.
  /^([^/]+\/[^/]+\/[^/]+)\/(?:src|raw)\/(?:branch|tag|commit)\/(.+)$/,
  // GitHub, and the many that copy it.
  /^([^/]+\/[^/]+\/[^/]+)\/(?:tree|blob)\/(.+)$/,
  // GitHub and Bitbucket, also behind a mirror that puts its own host in front.
  /^((?:.*\/)?(?:github\.com|bitbucket\.org)\/[^/]+\/[^/]+)\/(?:tree|blob|src|raw|commits?|releases\/tag)\/(?:refs\/(?:heads|tags)\/)?(.+)$/,
  /^(huggingface\.co\/(?:spaces\/|datasets\/)?[^/]+\/[^/]+)\/(?:tree|blob|raw|resolve)\/(.+)$/,
];

export function httpUrl(text: string): URL | undefined {
  const url = /^https?:\/\//i.test(text) ? URL.parse(text) : null;
  return url && ![url.hostname, url.username].some((part) => part.startsWith('-')) ? url : undefined;
}

/** The URL without its user, its query and its last slash. */
export function bareUrl({ origin, pathname }: URL): string {
  return origin + pathname.replace(/\/+$/, '');
}

/** A user name alone counts too, since it may well be a token. */
export function credentialsOf({ username, password }: URL): Pick<FileSpec, 'credentials'> {
  const credentials = { username: unescapeUrl(username), password: unescapeUrl(password) };
  return username || password ? { credentials } : {};
}

export function queryOf({ search }: URL): Pick<FileSpec, 'query'> {
  return search ? { query: search } : {};
}

/** The repository, ref and folder that a forge's page shows. */
export function parsePage(url: URL): Pick<GitSpec, 'source' | 'ref' | 'path' | 'refAndPath'> | undefined {
  const { protocol, searchParams } = url;
  const place = bareUrl(url)
    .slice(protocol.length + 2)
    .replace(/^www\.(?=git(hub|lab)\.com\/)/, '')
    .replace(/^raw\.githubusercontent\.com(\/[^/]+\/[^/]+)/, 'github.com$1/raw');
  const at = (repository: string, ref?: string | null, path?: string | null) => ({
    source: `${protocol}//${repository.replace(/\/+$/, '')}`,
    ...(ref && { ref: checkRef(ref) }),
    ...(path && { path: checkSubpath(path) }),
  });

  // Azure Repos marks a branch with GB, a tag with GT and a commit with GC.
  const [azure] = /^.+\/_git\/[^/]+/.exec(place) ?? [];
  if (azure) return at(azure, searchParams.get('version')?.replace(/^G[BTC]/i, ''), searchParams.get('path'));
  // Bitbucket Data Center.
  const [, host, project, name, path] =
    /^(.+?)\/projects\/([^/]+)\/repos\/([^/]+)\/(?:browse|raw)(\/.*)?$/.exec(place) ?? [];
  if (host) return at(`${host}/scm/${project}/${name}.git`, searchParams.get('at'), path && unescapeUrl(path));

  for (const page of PAGES) {
    const [, repository, refAndPath = ''] = page.exec(place) ?? [];
    if (repository) return { ...at(repository), refAndPath: unescapeUrl(refAndPath) };
  }
  // Any other page of a repository stands for the repository.
  const [, github, gitlab] = /^(github\.com\/[^/]+\/[^/]+)(?:\/|$)|^(gitlab\.com\/.+?)(?:\/-\/|$)/.exec(place) ?? [];
  const repository = github ?? gitlab;
  return repository ? at(repository) : undefined;
}
