import type { FileSpec, Kind } from '../spec.ts';
import { ARCHIVE, credentialsOf, FORGE, httpUrl, parsePage, queryOf } from '../urls.ts';

const DOWNLOAD_HOST = /^(codeload\.github\.com|(objects|gist)\.githubusercontent\.com)$/;
const DOWNLOAD_PATH =
  /^\/[^/]+\/[^/]+\/(archive|releases\/(latest\/)?download|get|downloads)\/|\/-\/(archive|releases|package_files)\//;
/** The parts of a query that sign a URL. They are sent in this call, and not stored. */
const SECRET =
  /(^|[-_.])(sig|key|auth|code|jwt|policy|expires)($|[-_.])|token|signature|secret|credential|password|authorization|(api|access)key|^x-(amz|goog)-/i;

/** One file at a URL: an archive, or a SKILL.md. */
export const file: Kind<FileSpec> = {
  parse(text, known) {
    const url = httpUrl(text);
    if (!url || !(known || isFile(url))) return undefined;
    const kept = url.search
      .slice(1)
      .split('&')
      .filter((part) => part && !SECRET.test(part.split('=')[0] ?? ''));
    // A forge's page about a file is HTML. The file itself is beside it.
    const path = parsePage(url)?.refAndPath
      ? url.pathname.replace(/\/(blob|src(?=\/(branch|tag|commit)\/))\//, '/raw/')
      : url.pathname;
    const source = url.origin + path + (kept.length > 0 ? `?${kept.join('&')}` : '');
    return { kind: 'file', source, ...credentialsOf(url), ...queryOf(url) };
  },
  open: async (place, spec) => (await import('../web/file.ts')).openFile(place, spec),
};

function isFile(url: URL): boolean {
  const { hostname, pathname } = url;
  if (DOWNLOAD_HOST.test(hostname)) return true;
  const isForge = FORGE.test(hostname);
  if (isForge && DOWNLOAD_PATH.test(pathname)) return true;
  const page = parsePage(url);
  // A repository may be called x.skill, and so may a folder of one.
  if (!page?.refAndPath) return !page && !isForge && (ARCHIVE.test(pathname) || /\.md$/i.test(pathname));
  // A SKILL.md in a repository is taken with the rest of its folder, through git.
  if (pathname.endsWith('/SKILL.md') || pathname.includes('/tree/')) return false;
  return ARCHIVE.test(pathname) || hostname === 'raw.githubusercontent.com' || /\/(raw|resolve)\//.test(pathname);
}
