import { checkSubpath, type GitSpec, type Kind } from '../spec.ts';
import { bareUrl, credentialsOf, FORGE, httpUrl, parsePage } from '../urls.ts';

const GITHUB = /^(?:github:|(?:www\.)?github\.com\/)?(\w[\w-]*\/(?!\.+(?:$|[/@]))[\w.-]+?)(?:\.git)*(?:@(.+)|\/(.*))?$/;
const GITLAB = /^gitlab:(\w[\w.-]*(?:\/\w[\w.-]*?)+)(?:\.git)*(?:@(.+)|\/)?$/;
const SCP = /^(\w[\w.-]*@)?\w[\w.-]+:(?![:-]|\/\/)[^@]+$/;
const WITHOUT_SCHEME =
  /^((www\.)?github\.com\/[^/]+\/[^/]+\/(tree|blob)|(www\.)?gitlab\.com|bitbucket\.org|codeberg\.org|dev\.azure\.com)\//;
/** A page of the skills.sh directory: a repository, or one skill of it. Its packs, under /p/, are sites. */
const DIRECTORY = /^(?:https?:\/\/)?(?:www\.)?skills\.sh\/(?!p\/)([\w-]+\/[\w.-]+)(?:\/([^/?]+))?\/?(?:\?.*)?$/;
/** After `owner/repo@`, this is a ref and not a skill, as it is for the `skills` CLI. */
const VERSION = /^v?\d+(\.\d+)+(-[\w.-]+)?(\+[\w.-]+)?$|^[0-9a-f]{40}$/;

/** A git repository somewhere else. */
export const git: Kind<GitSpec> = {
  parse,
  resolve: async (place, spec, since) => (await import('../git/open.ts')).listGitVersions(place, spec, since),
  open: async (place, spec) => (await import('../git/open.ts')).openGit(place, spec),
};

function parse(typed: string, known?: boolean): GitSpec | undefined {
  const text = typed
    .replace(DIRECTORY, (_, repository, skill) => (skill ? `${repository}@${skill}` : repository))
    .replace(/^gitlab:(?=.*\/-\/)/, 'https://gitlab.com/')
    .replace(WITHOUT_SCHEME, 'https://$&')
    .replace(/^git\+(?=(https?|ssh|file):\/\/)/, '');
  if (/^https?:\/\//i.test(text)) return parseHttp(text, known || text !== typed);
  if (/^(ssh|git|file):\/\//i.test(text)) {
    const url = URL.parse(text);
    const pathname = url?.pathname.replace(/\/+$/, '');
    if (!url || !pathname || [url.hostname, url.username].some((part) => part.startsWith('-'))) return undefined;
    return at(`${url.protocol}//${url.username && `${url.username}@`}${url.host}${pathname}`);
  }

  const [, repository, word, path] = GITHUB.exec(text) ?? [];
  if (repository) {
    const picked = word && (VERSION.test(word) ? { ref: word, refAfterAt: true } : { skill: word });
    return {
      ...at(repository, `https://github.com/${repository}.git`),
      ...picked,
      ...(path && { path: checkSubpath(path) }),
    };
  }
  const [, project, skill] = GITLAB.exec(text) ?? [];
  if (project) return { ...at(`gitlab:${project}`, `https://gitlab.com/${project}.git`), ...(skill && { skill }) };

  if (!SCP.test(text) || /^git(hub|lab):/.test(text)) return undefined;
  const [, remote, refAndPath] = /^(git@[^:]+:[^/]+\/[^/]+)\/tree\/(.+)$/.exec(known ? '' : text) ?? [];
  return remote ? { ...at(remote), refAndPath } : at(text);
}

/** With `known`, the URL is a repository's even if nothing in it says so. */
function parseHttp(text: string, known?: boolean): GitSpec | undefined {
  const url = httpUrl(text);
  if (!url) return undefined;
  const page = parsePage(url);
  const source = page?.source ?? bareUrl(url);
  // The source is parsed again when the manifest is read, and must then give the same repository.
  if ((parsePage(new URL(source))?.source ?? source) !== source) return undefined;
  const isCertain = known || page || FORGE.test(url.hostname) || source.endsWith('.git');
  return isCertain ? { ...at(source), ...page, ...credentialsOf(url) } : undefined;
}

function at(source: string, url = source): GitSpec {
  return { kind: 'git', source, url };
}
