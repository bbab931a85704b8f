import { existsSync, readdirSync, statSync } from 'node:fs';
import { basename, join } from 'node:path';
import type { Digest } from '../../cache/digest.ts';
import { skillDigest } from '../../cache/digest.ts';
import { cacheOf, withScratch } from '../../cache/layout.ts';
import { publishDraft } from '../../cache/repair.ts';
import type { Context } from '../../support/context.ts';
import { ignoring, MISSING, SkillmountError } from '../../support/error.ts';
import { isWithin, realPath } from '../../support/files.ts';
import { groupBy } from '../../support/text.ts';
import type { Worktree } from '../repository.ts';
import { buildSkills, filesOf, hashSkill } from '../skills/build.ts';
import { candidateAt, isSkill, loadCandidates } from '../skills/discover.ts';
import type { Tree } from '../source/tree.ts';
import { openIgnores } from './ignored.ts';
import { type LeftOut, walkSkill } from './walk.ts';

const UNREACHABLE = [...MISSING, 'EACCES', 'ELOOP'];
/** How many paths a warning names. */
const NAMED = 20;

export interface LayerSkill {
  name: string;
  digest: Digest;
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
  const winners = new Map<string, LayerSkill & { leftOut: LeftOut[] }>();
  for (const { layer, path, tree, leftOut } of await walkLayers(context, worktree, layers)) {
    const name = await nameOf(tree, path, leftOut);
    const earlier = winners.get(name);
    const shadows = earlier ? [...earlier.shadows, earlier.path] : [];
    winners.set(name, { name, digest: '' as Digest, path, layer, shadows, tree, folder: '', leftOut });
  }
  for (const skill of winners.values()) {
    warnOfLeftOut(context, skill.name, skill.leftOut);
    skill.digest = await hashSkill(skill.tree, skill.name, await filesOf(context, skill.tree, skill));
  }
  return [...winners.values()];
}

/** Lists the files of every skill in these layers, in their order, and reads none. */
export function walkLayers(
  context: Context,
  worktree: Worktree,
  layers: readonly string[],
): Promise<{ layer: string; path: string; tree: Tree; leftOut: LeftOut[] }[]> {
  const ignores = openIgnores(context);
  const forbidden = [worktree.root, ...cacheFolders(context)];
  // A link to a folder above one of these would reach it too.
  const isForbidden = (path: string) => forbidden.some((folder) => isWithin(folder, path) || isWithin(path, folder));
  const skills = layers.flatMap((layer) => skillsIn(context, worktree, layer));
  return Promise.all(
    skills.map(async ({ layer, path, real }) => ({
      layer,
      path,
      ...(await walkSkill(real, { layer: realPath(layer), ignores, isForbidden })),
    })),
  );
}

/** Copies layer skills into the cache. */
export function snapshotSkills(context: Context, skills: readonly LayerSkill[]): Promise<void> {
  return withScratch(cacheOf(context.home), async (scratch) => {
    for (const skill of skills) {
      for (const { draft } of await buildSkills(context, { tree: skill.tree, scratch }, [skill])) {
        if (skillDigest(draft.files) !== skill.digest) {
          throw new SkillmountError(
            'conflict',
            `${skill.path} changed while it was being read`,
            'run the command again',
          );
        }
        await publishDraft(context, draft);
      }
    }
  });
}

function skillsIn(context: Context, worktree: Worktree, layer: string) {
  if (!ignoring(MISSING, () => statSync(layer))?.isDirectory()) {
    throw new SkillmountError(
      'not-found',
      `the layer ${layer} is not a folder`,
      `create it, or drop it: with --reset if it came from --skills-from, else in ${context.settingsFile}`,
    );
  }
  if (existsSync(join(checkOutside(context, worktree, layer), 'SKILL.md')))
    context.warn('skipped', `the layer ${layer} is itself a skill; a layer is the folder that holds skills`);
  return readdirSync(layer)
    .sort()
    .map((child) => join(layer, child))
    .filter((path) => ignoring(UNREACHABLE, () => statSync(join(path, 'SKILL.md')))?.isFile())
    .map((path) => ({ layer, path, real: checkOutside(context, worktree, path) }));
}

async function nameOf(tree: Tree, path: string, leftOut: LeftOut[]): Promise<string> {
  const file = join(path, 'SKILL.md');
  const candidate = await candidateAt(tree, '', basename(path));
  const [loaded] = candidate ? await loadCandidates(tree, [{ ...candidate, file }]) : [];
  if (loaded && isSkill(loaded)) return loaded.name;
  const reason = leftOut.find((one) => one.path === 'SKILL.md')?.reason ?? 'since it has gone';
  throw (
    loaded?.error ?? new SkillmountError('invalid-skill', `cannot use ${file}, ${reason}`, 'make it a regular file')
  );
}

function warnOfLeftOut(context: Context, name: string, leftOut: LeftOut[]): void {
  for (const [reason, group] of groupBy(leftOut, ({ reason }) => reason)) {
    const paths = group.slice(0, NAMED).map(({ path }) => path);
    const more = group.length > NAMED ? ` and ${group.length - NAMED} more` : '';
    context.warn('skipped', `${name}: left out ${paths.join(', ')}${more}, ${reason}`);
  }
}

function cacheFolders({ home, mountPoint }: Context): string[] {
  return [cacheOf(home).root, mountPoint].map(realPath);
}

/** An agent could edit a layer inside its worktree, and so its own instructions. Gives the real path. */
function checkOutside(context: Context, { root }: Worktree, path: string): string {
  const real = realPath(path);
  const inCache = cacheFolders(context).some((folder) => isWithin(folder, real));
  if (!inCache && !isWithin(root, real)) return real;
  throw new SkillmountError(
    'conflict',
    `the layer folder ${path} is inside ${inCache ? "skillmount's cache" : 'the worktree'}`,
    'move it elsewhere; pin a folder of the repository with: skillmount add ./<folder>',
  );
}
