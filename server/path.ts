import { Refusal } from './reply.ts';

/** Nearly every path is like this, with nothing to decode and nothing to refuse. */
const PLAIN = /^(?:\/\w[\w.-]*)*\/?$/;

/** A request target's path, without the origin that a proxy may put before it and without the query. */
export function pathPart(target: string): string {
  return target.replace(/^https?:\/\/[^/?#]*|[?#].*/gis, '') || '/';
}

/** The names in a request target. They are only ever looked up in an index, never joined to a path on disk. */
export function parsePath(target: string): string[] {
  const path = pathPart(target);
  if (PLAIN.test(path)) return path.split('/').filter(Boolean);
  const names = path.split('/').filter(Boolean).map(decodeName);
  if (!path.startsWith('/') || names.some((name) => /^\.\.?$|[\p{Cc}/\\]/u.test(name))) throw malformed();
  return names;
}

export function hrefOf(names: readonly string[], kind: 'file' | 'folder'): string {
  return names.map((name) => `/${encodeURIComponent(name)}`).join('') + (kind === 'folder' ? '/' : '');
}

function decodeName(name: string): string {
  try {
    // Some clients send UTF-8 unescaped, which Node reads as Latin-1.
    return decodeURIComponent(name.replace(/[\x80-\xff]/g, (byte) => `%${byte.charCodeAt(0).toString(16)}`));
  } catch {
    throw malformed();
  }
}

function malformed(): Refusal {
  return new Refusal(400, 'the path is malformed');
}
