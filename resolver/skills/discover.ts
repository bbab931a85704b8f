import { posix } from 'node:path';
import { SkillmountError } from '../../support/error.ts';
import { FRONTMATTER_WINDOW, type Frontmatter, parseFrontmatter } from '../../support/frontmatter.ts';
import { checkLimit } from '../../support/limits.ts';
import { pause } from '../../support/pause.ts';
import { compare, groupBy } from '../../support/text.ts';
import { PLUGIN_FOLDER } from '../plugins/marketplace.ts';
import { contains, joinPath, readHead, type Tree } from '../source/tree.ts';
import { follow } from './files.ts';
import { normalizeName } from './name.ts';

/** A folder that holds a `SKILL.md`, not yet read. */
export interface Candidate {
  /** The real folder. The root is the empty path. */
  folder: string;
  /** The folder's own name, normalised. */
  folderName: string;
  /** Absent where the file is spelt in another case, or is a link to nothing. */
  id?: string;
  /** Among skills with the same name, the one with the lowest rank is taken. */
  rank: number;
  /** Its `SKILL.md` is a link to another skill's. */
  borrowed: boolean;
  /** Its folders that would make Claude Code load it as a plugin, and so run its hooks and servers. */
  omit?: string[];
  /** The file, for messages. */
  file: string;
}

export interface Skill extends Candidate, Omit<Frontmatter, 'name'> {
  name: string;
}

export interface Unloadable extends Candidate {
  error: SkillmountError;
}

/** Added to the rank of a folder whose `SKILL.md` is a link, since it lacks the other files of the real skill. */
const BORROWED = 1000;

/** Every folder at or below `scope` that looks like a skill, lowest rank first, and what else was on the way. */
export async function findCandidates(
  tree: Tree,
  scope: string,
  rootName: string,
): Promise<{ candidates: Candidate[]; submodules: string[]; pluginFolders: string[] }> {
  const candidates = new Map<string, Candidate>();
  const submodules: string[] = [];
  const consider = async (folder: string) => {
    const candidate = await candidateAt(tree, folder, rootName);
    if (candidate) candidates.set(folder, candidate);
  };
  const folders = [scope];
  for (const folder of folders) {
    await pause();
    checkLimit('sourceEntries', folders.length, 'the source');
    await consider(folder);
    for (const [name, { kind }] of tree.list(folder)) {
      // The lock could not name such a folder.
      if (/^\.{0,2}$|[\p{Cc}\\]/u.test(name)) continue;
      const path = joinPath(folder, name);
      if (kind === 'folder') folders.push(path);
      if (kind === 'submodule') submodules.push(path);
      // Only a link that leaves the scope can lead to a skill that this walk would miss.
      const target = kind === 'link' && scope !== '' && !candidates.has(folder) ? await follow(tree, path) : undefined;
      if (target?.entry.kind === 'folder' && !contains(scope, target.path)) await consider(target.path);
    }
  }
  const ordered = [...candidates.values()].sort((a, b) => a.rank - b.rank || compare(a.folder, b.folder));
  return { candidates: ordered, submodules, pluginFolders: folders.filter((one) => one.endsWith(PLUGIN_FOLDER)) };
}

export async function candidateAt(tree: Tree, folder: string, rootName: string): Promise<Candidate | undefined> {
  const entries = tree.list(folder);
  const spelling = ['SKILL.md', 'skill.md', 'Skill.md', 'SKILL.MD'].find((name) => entries.has(name));
  if (!spelling || entries.get(spelling)?.kind === 'folder') return undefined;
  const file = joinPath(folder, spelling);
  const entry = spelling === 'SKILL.md' ? (await follow(tree, file))?.entry : undefined;
  const id = entry?.kind === 'file' || entry?.kind === 'executable' ? entry.id : undefined;
  const depth = folder === '' ? 0 : folder.split('/').length;
  const borrowed = entries.get(spelling)?.kind === 'link';
  const rank = depth + (borrowed ? BORROWED : 0);
  const omit = await foldersToOmit(tree, folder);
  return { folder, folderName: normalizeName(posix.basename(folder) || rootName), id, rank, borrowed, omit, file };
}

/** Case is ignored, as it is by the file systems of macOS and Windows. */
async function foldersToOmit(tree: Tree, folder: string): Promise<string[] | undefined> {
  const found = [];
  for (const name of tree.list(folder).keys()) {
    const real = /^\.claude-plugin$/iu.test(name) && (await follow(tree, joinPath(folder, name)));
    if (real && [...tree.list(real.path).keys()].some((file) => /^plugin\.json$/iu.test(file))) found.push(name);
  }
  return found.length > 0 ? found : undefined;
}

/** Reads each candidate's frontmatter. The result keeps their order. */
export async function loadCandidates(tree: Tree, candidates: readonly Candidate[]): Promise<(Skill | Unloadable)[]> {
  const loaded = new Map<Candidate, Skill | Unloadable>();
  const sharing = groupBy(candidates, ({ id }) => id ?? '');
  await tree.read([...sharing.keys()].filter(Boolean), async ({ id, content }) => {
    await pause();
    const head = await readHead(content, FRONTMATTER_WINDOW);
    for (const candidate of sharing.get(id) ?? []) loaded.set(candidate, load(candidate, head));
  });
  return candidates.map((candidate) => loaded.get(candidate) ?? { ...candidate, error: unreadable(candidate) });
}

export function isSkill(loaded: Skill | Unloadable): loaded is Skill {
  return !('error' in loaded);
}

function load(candidate: Candidate, head: Buffer): Skill | Unloadable {
  try {
    const { name: written = '', ...details } = parseFrontmatter(head, candidate.file);
    const name = normalizeName(written) || candidate.folderName;
    if (name) return { ...candidate, ...details, name };
    throw new SkillmountError(
      'invalid-skill',
      `${candidate.file} has no usable name`,
      'give it a name: with a Latin letter or a digit',
    );
  } catch (error) {
    if (error instanceof SkillmountError) return { ...candidate, error };
    throw error;
  }
}

function unreadable({ file }: Candidate): SkillmountError {
  return file.endsWith('SKILL.md')
    ? new SkillmountError('invalid-skill', `${file} is a link to nothing within the source`, 'make it a regular file')
    : new SkillmountError(
        'invalid-skill',
        `${file} must be spelt SKILL.md, in capitals, for agents to find it`,
        'rename it in the source',
      );
}
