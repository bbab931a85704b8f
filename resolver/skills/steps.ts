// What is pinned can differ from what the source holds. Each difference is a step from a skill's tree to another tree.
import { type Digest, sha256 } from '../../cache/digest.ts';
import { LIMITS } from '../../support/limits.ts';
import { type Blobs, contains, readHeads } from '../source/tree.ts';
import type { SkillFile } from './files.ts';
import { renameSkill } from './rename.ts';

/** One skill's files, by their paths within the skill, and a tree that can read them. */
export interface SkillTree {
  files: SkillFile[];
  tree: Blobs;
}

export interface Steps {
  name: string;
  /** The digest that the skill is pinned with, if it is pinned. */
  digest?: Digest;
  /** The skill's own name, where that is not `name`. */
  renamedFrom?: string;
  /** Folders of the skill that are left out. */
  omit?: string[];
}

/** Digests in users' locks cover the result, so the order of the steps must never change. */
export async function applySteps(source: SkillTree, { name, renamedFrom, omit }: Steps): Promise<SkillTree> {
  const skill = without(source, omit ?? []);
  return renamedFrom === undefined ? skill : withName(skill, name);
}

export function without({ files, tree }: SkillTree, folders: readonly string[]): SkillTree {
  return { tree, files: files.filter(({ path }) => !folders.some((folder) => contains(folder, path))) };
}

async function withName(skill: SkillTree, name: string): Promise<SkillTree> {
  const text = await readFile(skill, 'SKILL.md');
  return text ? withFile(skill, 'SKILL.md', renameSkill(text, name)) : skill;
}

export async function readFile({ files, tree }: SkillTree, path: string): Promise<Buffer | undefined> {
  const id = files.find((file) => file.path === path)?.id;
  return id === undefined ? id : (await readHeads(tree, [id], LIMITS.fileBytes.max + 1)).get(id);
}

/** The skill with a file added or replaced. A file that is replaced keeps its mode, unless one is given. */
export function withFile({ files, tree }: SkillTree, path: string, bytes: Buffer, executable?: boolean): SkillTree {
  const id = `made:${sha256(bytes)}`;
  const old = files.find((file) => file.path === path);
  const file = { path, id, executable: executable ?? old?.executable ?? false, linked: old?.linked ?? false };
  const read: Blobs['read'] = async (ids, visit) => {
    if (ids.includes(id)) await visit({ id, size: bytes.length, content: [bytes] });
    const rest = ids.filter((other) => other !== id);
    if (rest.length > 0) await tree.read(rest, visit);
  };
  return { files: [...files.filter((other) => other !== old), file], tree: { read } };
}
