// A skill's files as a source or a copy has them, and how the two differ.
import { createHash } from 'node:crypto';
import { prefixed, sha256 } from '../../cache/digest.ts';
import { checkLimit } from '../../support/limits.ts';
import type { File } from '../patch/files.ts';
import { listSkillFiles } from '../skills/files.ts';
import { LITTER } from '../source/folder.ts';
import { joinPath, readHead, type Tree } from '../source/tree.ts';
import type { Entry } from './formats/lock.ts';

/** `link` says that a symlink led to the file, and whether it stayed within the skill. */
export type Content = Map<string, File & { link?: 'inside' | 'outside' }>;

/** The files that an edit writes, and those that it removes. */
export type Edit = Map<string, File | undefined>;

/** `blobs` holds what has been read from the same source before, and is added to. */
export async function readContent(tree: Tree, folder: string, name: string, blobs = new Map<string, Buffer>()) {
  const { files, leftOut } = await listSkillFiles(tree, folder, name);
  // With the skill's folder as the root, every link that leads out of the skill dangles.
  const cutOff = { ...tree, list: (path: string) => tree.list(path ? joinPath(folder, path) : folder) };
  const alone = await listSkillFiles(cutOff, '', name);
  const inside = new Set(alone.files.map(({ path }) => path));
  let total = 0;
  const unread = [...new Set(files.map(({ id }) => id))].filter((id) => !blobs.has(id));
  await tree.read(unread, async (blob) => {
    total += blob.size;
    checkLimit('skillBytes', total, name);
    blobs.set(blob.id, await readHead(blob.content));
  });
  const content: Content = new Map();
  for (const { path, id, executable, linked } of files) {
    const link = linked ? (inside.has(path) ? 'inside' : 'outside') : undefined;
    content.set(path, { bytes: blobs.get(id) as Buffer, executable, link });
  }
  return { content, leftOut: [...leftOut.keys()] };
}

/** What a person changed in a copy of `upstream`. Changes that the other tool or a checkout made are left out. */
export function editOf(upstream: Content, copy: Content, { omits, written }: Entry): Edit {
  const edit: Edit = new Map();
  for (const [path, { link }] of upstream) {
    const isLeftOut = link || path.split('/').some((part) => LITTER.has(part)) || omits?.test(path);
    const wasWritten = written?.size ? written.has(path) : !isLeftOut;
    if (wasWritten && !copy.has(path)) edit.set(path, undefined);
  }
  for (const [path, file] of copy) {
    const original = upstream.get(path);
    const bytes = withLf(file.bytes);
    // APM rewrites the links in Markdown as it copies, and records the hash of the result.
    const isAsWritten = [bytes, file.bytes].some((one) => written?.get(path) === prefixed(sha256(one)));
    const isSame = isAsWritten || (original && withLf(original.bytes).equals(bytes));
    // Some downloads and file systems lose every mode, and others make every file executable.
    const isScript = file.executable && bytes.toString('latin1', 0, 2) === '#!';
    const executable = Boolean(original?.executable) || (original ? isScript : file.executable);
    if (isSame && (!original || executable === original.executable)) continue;
    const keepsCrlf = !original || original.bytes.includes('\r\n');
    edit.set(path, { bytes: isSame && original ? original.bytes : keepsCrlf ? file.bytes : bytes, executable });
  }
  return edit;
}

/** Whether the `skills` CLI would give this hash for the content, in either version of its lock. */
export function hasHash(content: Content, hash: string): boolean {
  const files = Array.from(content, ([path, file]) => ({ path, ...file }));
  const matches = (parts: (string | Buffer)[]) =>
    parts.reduce((sum, part) => sum.update(part), createHash('sha256')).digest('hex') === hash;
  const isCopied = ({ path }: { path: string }) => !/(^|\/)(metadata\.json$|__py(cache|packages)__\/)/.test(path);

  const second = files
    .filter((file) => isCopied(file) && file.link !== 'outside')
    .sort((a, b) => Buffer.compare(Buffer.from(a.path), Buffer.from(b.path)))
    .flatMap(({ path, bytes }) => [`${path}\0${withLf(bytes).length}\0`, withLf(bytes)]);
  if (matches(second)) return true;

  // Version 1 hashed the checkout, which on Windows has CRLF. For a site it hashed the copy.
  const first = files
    .filter(({ path, link }) => !link && !/(^|\/)node_modules\//.test(path))
    .sort((a, b) => a.path.localeCompare(b.path, 'en'));
  return [first, first.filter(isCopied)].some((some) =>
    [(bytes: Buffer) => bytes, withCrlf].some((saved) =>
      matches(some.flatMap(({ path, bytes }) => [path, saved(bytes)])),
    ),
  );
}

const withLf = (bytes: Buffer) => withNewlines(bytes, '\n');
const withCrlf = (bytes: Buffer) => withNewlines(bytes, '\r\n');

/** A file with a NUL is binary, and stays as it is. latin1 keeps every other byte of a text. */
function withNewlines(bytes: Buffer, newline: string): Buffer {
  return bytes.includes(0) ? bytes : Buffer.from(bytes.toString('latin1').replace(/\r?\n/g, newline), 'latin1');
}
