// A skill's index has one line per file, sorted by the path's UTF-8 bytes:   <sha256> <644|755> <bytes> <path>\n
// A set's index has one line per skill, sorted by name:                      <skill digest> <name>\n
// A digest is the SHA-256 of an index, so `sha256sum index/<digest>` checks one.
import { hash } from 'node:crypto';
import { SkillmountError } from '../support/error.ts';
import { checkLimit } from '../support/limits.ts';
import { byName } from '../support/text.ts';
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
    .map((file) => ({ file, key: Buffer.from(file.path) }))
    .sort((a, b) => Buffer.compare(a.key, b.key))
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
  const lines = index.matchAll(/([0-9a-f]{64}) (644|755) (\d+) ([^\n]+)\n/gy);
  const files = Array.from(lines, ([, hash = '', mode, size, path = '']) => ({
    path,
    hash,
    executable: mode === '755',
    size: Number(size),
  }));
  if (files.length === 0 || formatSkillIndex(files) !== index) throw malformed(skill, 'skill');
  const paths = files.map(({ path }) => path);
  checkPaths(paths, skill);
  for (const { path, size } of files) checkLimit('fileBytes', size, `${skill}/${path}`);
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

function malformed(subject: string, kind: string): SkillmountError {
  return new SkillmountError(
    'integrity',
    `the index of ${subject} is not a valid ${kind} index`,
    `check that this is the digest of a ${kind}`,
  );
}
