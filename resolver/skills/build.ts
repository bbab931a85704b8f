import { createHash } from 'node:crypto';
import { join } from 'node:path';
import { type Digest, type FileEntry, skillDigest } from '../../cache/digest.ts';
import { addFile, createDraft, type Draft } from '../../cache/draft.ts';
import type { Context } from '../../support/context.ts';
import { hasCode, SkillmountError } from '../../support/error.ts';
import { readChunks } from '../../support/files.ts';
import { checkLimit } from '../../support/limits.ts';
import { pause } from '../../support/pause.ts';
import { groupBy } from '../../support/text.ts';
import { describeSubmodules } from '../source/git/submodules.ts';
import { type Blob, type Blobs, readHead, type Tree } from '../source/tree.ts';
import { listSkillFiles, type SkillFile } from './files.ts';
import { inferModes } from './modes.ts';
import { applySteps, type SkillTree, type Steps } from './steps.ts';

/** A skill to copy out of a tree. */
export interface Order extends Steps {
  /** Its folder in the tree, with links resolved. */
  folder: string;
  /** Its files, where they are not simply those of the folder. */
  contents?: SkillTree;
}

export interface Built<T> extends SkillTree {
  order: T;
  draft: Draft;
}

const LFS_POINTER = /^version https:\/\/git-lfs\.github\.com\/spec\/v1\r?\n(ext-.*\n)*oid sha256:/;

/**
 * Copies skills from a tree into drafts, streaming each blob once. With `skipInvalid`, a skill that cannot be cached
 * is left out with a warning.
 */
export async function buildSkills<T extends Order>(
  context: Context,
  { tree, scratch, lacksModes }: { tree: Tree; scratch: string; lacksModes?: boolean },
  orders: readonly T[],
  skipInvalid = false,
): Promise<Built<T>[]> {
  const refused = new Map<T, unknown>();
  const refuse = (order: T, error: unknown) => {
    if (!skipInvalid || !hasCode(error, 'invalid-skill')) throw error;
    refused.set(order, error);
  };

  checkLimit('setSkills', orders.length, 'this selection');
  const built: Built<T>[] = [];
  let total = 0;
  for (const asked of orders) {
    await pause(context.signal);
    const source = asked.contents ?? { tree, files: await filesOf(context, tree, asked) };
    const order = asked.omit && (await isPinnedWhole(source, asked)) ? { ...asked, omit: undefined } : asked;
    // Many skills can link to one large folder, so the total is limited too.
    total += source.files.length;
    checkLimit('sourceEntries', total, 'the source, with its links followed,');
    try {
      const skill = await applySteps(source, order);
      await pause(context.signal);
      const paths = skill.files.map(({ path }) => path);
      built.push({ ...skill, order, draft: createDraft(scratch, order.name, paths) });
    } catch (error) {
      refuse(order, error);
    }
  }

  // Skills that no step has changed share the source's tree, and are read in one pass.
  let bytes = 0;
  for (const blobs of new Set(built.map((skill) => skill.tree))) {
    await pause(context.signal);
    const skills = built.filter((skill) => skill.tree === blobs);
    const uses = groupBy(
      skills.flatMap((skill) => skill.files.map((file) => ({ ...skill, file }))),
      ({ file }) => file.id,
    );
    await blobs.read([...uses.keys()], async (blob) => {
      context.signal?.throwIfAborted();
      const targets = uses.get(blob.id) ?? [];
      // Each copy counts: many links to one large file would let a small repository fill the disk.
      bytes += blob.size * targets.length;
      checkLimit('fileBytes', blob.size, `${targets[0]?.order.name}/${targets[0]?.file.path}`);
      checkLimit('selectionBytes', bytes, 'this selection');
      const isPointer = await writeBlob(blob, targets);
      for (const { order, file } of isPointer ? targets : []) refuse(order, lfsPointer(order, file));
    });
  }

  for (const error of refused.values()) context.warn('skipped', `skipped: ${(error as Error).message}`);
  const accepted = built.filter(({ order }) => !refused.has(order));
  if (lacksModes) for (const { draft, order } of accepted) await inferModes(draft, order.digest);
  return accepted;
}

/** A skill that was pinned with nothing left out keeps that digest for as long as its files stay the same. */
async function isPinnedWhole(source: SkillTree, order: Order): Promise<boolean> {
  if (!order.digest) return false;
  const { tree, files } = await applySteps(source, { ...order, omit: undefined });
  return (await hashSkill(tree, order.name, files)) === order.digest;
}

/** A skill's files, with a warning for each thing that is left out. */
export async function filesOf(context: Context, tree: Tree, { name, folder }: Order): Promise<SkillFile[]> {
  const { files, leftOut } = await listSkillFiles(tree, folder, name);
  for (const [path, kind] of leftOut) {
    const [note] = kind === 'submodule' ? await describeSubmodules(tree, [path]) : [];
    context.warn('skipped', `${name}: ${note ?? `left out ${path}, a link that dangles, loops or leaves the source`}`);
  }
  return files;
}

/** The digest that these files would have, without writing anything. */
export async function hashSkill(tree: Blobs, name: string, files: readonly SkillFile[]): Promise<Digest> {
  const entries: FileEntry[] = [];
  const uses = groupBy(files, ({ id }) => id);
  let total = 0;
  await tree.read([...uses.keys()], async ({ id, size, content }) => {
    const sharing = uses.get(id) ?? [];
    total += size * sharing.length;
    checkLimit('fileBytes', size, `${name}/${sharing[0]?.path}`);
    checkLimit('skillBytes', total, name);
    const running = createHash('sha256');
    for await (const chunk of content) {
      running.update(chunk);
      await pause();
    }
    const hash = running.digest('hex');
    for (const { path, executable } of sharing) entries.push({ path, executable, size, hash });
  });
  return skillDigest(entries);
}

/** Writes a blob wherever it is used, and says whether it is a Git LFS pointer. */
async function writeBlob({ size, content }: Blob, targets: { draft: Draft; file: SkillFile }[]): Promise<boolean> {
  const small = size < 1024 ? await readHead(content) : undefined;
  let written: string | undefined;
  for (const { draft, file } of targets) {
    await addFile(draft, file, small ? [small] : written ? readChunks(written) : content);
    written = join(draft.folder, file.path);
  }
  return LFS_POINTER.test(small?.toString() ?? '');
}

function lfsPointer({ name }: Order, { path }: SkillFile): SkillmountError {
  return new SkillmountError(
    'invalid-skill',
    `${name}/${path} is a Git LFS pointer, not the file itself`,
    'commit it without LFS, or add a plain copy of the skill by its path',
  );
}
