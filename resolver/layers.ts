import { existsSync, readdirSync, statSync } from 'node:fs';
import { basename, join } from 'node:path';
import { skillDigest } from '../cache/digest.ts';
import { acceptDraft } from '../cache/repair.ts';
import { storeOf, withScratch } from '../cache/store.ts';
import type { Context } from '../support/context.ts';
import { MISSING, SkillmountError, unless } from '../support/error.ts';
import { isWithin, realPath } from '../support/files.ts';
import type { Worktree } from './repository.ts';
import { buildSkills, filesOf, hashSkill } from './skills/build.ts';
import { candidateAt, isSkill, loadCandidates } from './skills/discover.ts';
import { folderTree } from './source/folder.ts';
import type { Tree } from './source/tree.ts';

export interface LayerSkill {
  name: string;
  digest: string;
  /** The skill's folder, as the layer lists it. */
  path: string;
  layer: string;
  /** The folders of earlier skills with this name. */
  shadows: string[];
  tree: Tree;
  folder: string;
}

/** Hashes the skills of these layers as they are now. Of two with one name, the later wins. */
export async function readLayers(
  context: Context,
  worktree: Worktree,
  layers: readonly string[],
): Promise<LayerSkill[]> {
  const winners = new Map<string, LayerSkill>();
  for (const layer of layers) {
    if (!unless(MISSING, () => statSync(layer))?.isDirectory()) {
      throw new SkillmountError(
        'not-found',
        `the layer ${layer} is not a folder`,
        `create it, or drop it: with --reset if it came from --skills-from, else in ${context.settingsFile}`,
      );
    }
    const real = checkOutside(context, worktree, layer);
    if (existsSync(join(real, 'SKILL.md')))
      context.warn(`the layer ${layer} is itself a skill; a layer is the folder that holds skills`);
    const whole = folderTree(real);
    for (const child of readdirSync(real).sort()) {
      const path = join(layer, child);
      if (!existsSync(join(path, 'SKILL.md'))) continue;
      const target = checkOutside(context, worktree, path);
      // Links in a skill may reach the rest of its layer. A skill that is linked in from elsewhere stands alone.
      const [tree, folder] = target === join(real, child) ? [whole, child] : [folderTree(target), ''];
      const name = await nameOf(tree, folder, path);
      if (name === undefined) continue;
      const earlier = winners.get(name);
      winners.set(name, {
        name,
        digest: '',
        path,
        layer,
        shadows: earlier ? [...earlier.shadows, earlier.path] : [],
        tree,
        folder,
      });
    }
  }
  for (const skill of winners.values())
    skill.digest = await hashSkill(skill.tree, skill.name, await filesOf(context, skill.tree, skill));
  return [...winners.values()];
}

/** Copies layer skills into the cache. */
export function snapshotSkills(context: Context, skills: readonly LayerSkill[]): Promise<void> {
  // Hashing them has warned of what is left out.
  const quiet = { ...context, warn() {} };
  return withScratch(storeOf(context.home), async (scratch) => {
    for (const skill of skills) {
      for (const { draft } of await buildSkills(quiet, { tree: skill.tree, scratch }, [skill])) {
        if (skillDigest(draft.files) !== skill.digest) {
          throw new SkillmountError(
            'conflict',
            `${skill.path} changed while it was being read`,
            'run the command again',
          );
        }
        await acceptDraft(context, draft);
      }
    }
  });
}

async function nameOf(tree: Tree, folder: string, path: string): Promise<string | undefined> {
  const candidate = await candidateAt(tree, folder, basename(path));
  const [loaded] = candidate ? await loadCandidates(tree, [{ ...candidate, file: join(path, 'SKILL.md') }]) : [];
  if (loaded && !isSkill(loaded)) throw loaded.error;
  return loaded?.name;
}

/** An agent could edit a layer inside its worktree, and so its own instructions. Gives the real path. */
function checkOutside({ home, mountPoint }: Context, { root }: Worktree, path: string): string {
  const real = realPath(path);
  const inStore = [storeOf(home).root, mountPoint].some((folder) => isWithin(realPath(folder), real));
  if (!inStore && !isWithin(root, real)) return real;
  throw new SkillmountError(
    'conflict',
    `the layer folder ${path} is inside ${inStore ? "skillmount's store" : 'the worktree'}`,
    'move it elsewhere; pin a folder of the repository with: skillmount add ./<folder>',
  );
}
