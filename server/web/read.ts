// What pages read of a skill. Every byte is checked against the index, and damage is an answer, not an error.
import { posix } from 'node:path';
import { LRUCache } from 'lru-cache';
import { describeSkill } from '../../cache/describe.ts';
import type { Digest, FileEntry } from '../../cache/digest.ts';
import { type Cache, pathOf } from '../../cache/layout.ts';
import { readWhole } from '../../cache/read.ts';
import { ignoring } from '../../support/error.ts';
import { parseFrontmatter } from '../../support/frontmatter.ts';
import type { Contents } from '../contents.ts';
import type { Entry, Visit } from './visit.ts';

const PLUGIN_FILE = '.claude-plugin/plugin.json';

/** Parsing frontmatter is most of the work of a search, and the description behind a hash never changes. */
const descriptions = new LRUCache<string, string>({ maxSize: 8 << 20, sizeCalculation: ({ length }) => length + 100 });

/** `main` is `SKILL.md`, or a plugin's manifest. `damaged` covers it and the index; other files are checked when opened. */
export function summarize({ contents }: Visit, { digest, folder }: Entry) {
  const { cache } = contents;
  const files = ignoring(['integrity'], () => contents.skill(digest).files) ?? [];
  const [skill, plugin] = ['SKILL.md', PLUGIN_FILE].map((name) => files.find(({ path }) => path === name));
  const main = skill ?? plugin;
  // A set's files are hard links, but an editor that saves by renaming changes one side only.
  const copies = [folder, pathOf(cache, 'skills', digest)];
  const damaged = files.length === 0 || (main !== undefined && !copies.every((copy) => readFile(copy, main)));
  return { files, main, isPlugin: plugin !== undefined, description: descriptionOf(cache, digest), damaged };
}

export function descriptionOf(cache: Cache, digest: Digest): string | undefined {
  return remembered(digest, () => describeSkill(cache, digest));
}

/** The skills that a plugin holds, read one at a time, with the path of each `SKILL.md`. A plain skill holds none. */
export function* skillsWithin(contents: Contents, digest: Digest) {
  const files = ignoring(['integrity'], () => contents.skill(digest).files) ?? [];
  if (!files.some(({ path }) => path === PLUGIN_FILE)) return;
  for (const file of files.filter(({ path }) => path.endsWith('/SKILL.md'))) {
    const read = () => {
      const bytes = readFile(pathOf(contents.cache, 'skills', digest), file);
      return bytes && ignoring(['invalid-skill', 'limit'], () => parseFrontmatter(bytes, file.path).description);
    };
    yield { name: posix.basename(posix.dirname(file.path)), path: file.path, description: remembered(file.hash, read) };
  }
}

function remembered(hash: string, read: () => string | undefined): string | undefined {
  const description = descriptions.get(hash) ?? read();
  if (description) descriptions.set(hash, description);
  return description;
}

/** Gives nothing if the file is damaged. */
export function readFile(folder: string, file: FileEntry): Buffer | undefined {
  return ignoring(['integrity'], () => readWhole(folder, file));
}
