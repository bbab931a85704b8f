// A skill's index has one line per file, sorted by the path's UTF-8 bytes:   <sha256> <644|755> <bytes> <path>\n
// A set's index has one line per skill, sorted by name:                      <skill digest> <name>\n
// A digest is the SHA-256 of an index, so `sha256sum index/<digest>` checks one.
import { hash } from 'node:crypto';
import { SkillmountError } from '../support/error.ts';
import { checkLimit } from '../support/limits.ts';
import { byName, compare } from '../support/text.ts';
import { checkPaths, NAME } from './names.ts';

/** 64 hex digits, as paths and URLs have them. A string gets this type only by being hashed or checked. */
export type Digest = string & { readonly brand: 'Digest' };

/** A digest as the lock, the records and results spell it. */
export type PrefixedDigest = `sha256:${string}`;

export interface FileEntry {
  path: string;
  hash: string;
  executable: boolean;
  size: number;
}

export interface SetEntry {
  name: string;
  digest: Digest;
}

export const DIGEST = /^[0-9a-f]{64}$/;

export function isDigest(text: string): text is Digest {
  return DIGEST.test(text);
}

export function sha256(content: string | Buffer): Digest {
  return hash('sha256', content) as Digest;
}

export function prefixed(digest: Digest): PrefixedDigest {
  return `sha256:${digest}`;
}

/** A digest as a user gives it, with or without `sha256:`. */
export function parseDigest(text: string): Digest {
  const digest = text.replace(/^sha256:/, '');
  if (isDigest(digest)) return digest;
  throw new SkillmountError(
    'usage',
    `${text} is not a digest`,
    'give all 64 hex digits, as skillmount status --json prints them',
  );
}

export function skillDigest(files: readonly FileEntry[]): Digest {
  return sha256(formatSkillIndex(files));
}

export function setDigest(skills: readonly SetEntry[]): Digest {
  return sha256(formatSetIndex(skills));
}

export function formatSkillIndex(files: readonly FileEntry[]): string {
  return files
    .map((file) => ({ file, key: sortKey(file.path) }))
    .sort((a, b) => compare(a.key, b.key))
    .map(({ file }) => `${file.hash} ${file.executable ? 755 : 644} ${file.size} ${file.path}\n`)
    .join('');
}

export function formatSetIndex(skills: readonly SetEntry[]): string {
  checkLimit('setSkills', skills.length, 'this set');
  return skills
    .toSorted(byName)
    .map(({ name, digest }) => `${digest} ${name}\n`)
    .join('');
}

/** Reads a skill's index. Having the right digest does not make it safe, so its paths and sizes are checked too. */
export function parseSkillIndex(index: string, skill: string): FileEntry[] {
  const line = /([0-9a-f]{64}) (644|755) (0|[1-9]\d*) ([^\n]+)\n/y;
  const files: FileEntry[] = [];
  let previous = '';
  do {
    const match = line.exec(index);
    const path = match?.[4] ?? '';
    const key = sortKey(path);
    if (!match || key < previous) throw malformed(skill, 'skill');
    files.push({ path, hash: match[1] ?? '', executable: match[2] === '755', size: Number(match[3]) });
    previous = key;
  } while (line.lastIndex < index.length);
  const paths = files.map(({ path }) => path);
  checkPaths(paths, skill);
  const largest = files.reduce((a, b) => (b.size > a.size ? b : a));
  checkLimit('fileBytes', largest.size, `${skill}/${largest.path}`);
  checkLimit('skillBytes', totalSize(files), skill);
  return files;
}

export function parseSetIndex(index: string, set: Digest): SetEntry[] {
  const skills = Array.from(index.matchAll(/([0-9a-f]{64}) (\S+)\n/gy), ([, digest = '', name = '']) => ({
    name,
    digest: digest as Digest,
  }));
  const sound = skills.every(({ name }, at) => NAME.test(name) && name !== skills[at - 1]?.name);
  if (!sound || skills.length === 0 || formatSetIndex(skills) !== index) throw malformed(set, 'set');
  return skills;
}

export function totalSize(files: readonly FileEntry[]): number {
  return files.reduce((sum, { size }) => sum + size, 0);
}

/** The folders that hold these paths, each after its parent. */
export function foldersOf(files: readonly { path: string }[]): string[] {
  const folders = new Set<string>();
  for (const { path } of files) {
    for (let end = path.indexOf('/'); end >= 0; end = path.indexOf('/', end + 1)) folders.add(path.slice(0, end));
  }
  return [...folders];
}

/** A string that sorts as the path's UTF-8 bytes do. Comparing strings is several times faster than comparing buffers. */
function sortKey(path: string): string {
  return /^[ -~]*$/.test(path) ? path : Buffer.from(path).toString('latin1');
}

function malformed(subject: string, kind: string): SkillmountError {
  return new SkillmountError(
    'integrity',
    `the index of ${subject} is not a valid ${kind} index`,
    `check that this is the digest of a ${kind}`,
  );
}
