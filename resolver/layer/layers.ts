import { existsSync, readdirSync, statSync } from 'node:fs';
import { basename, join } from 'node:path';
import { type Digest, skillDigest } from '../../cache/digest.ts';
import { cacheOf, withScratch } from '../../cache/layout.ts';
import { publishDraft } from '../../cache/repair.ts';
import type { Context } from '../../support/context.ts';
import { ignoring, MISSING, recoverable, SkillmountError } from '../../support/error.ts';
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

/** Told of a layer, or of one skill's folder, that cannot be taken. The others are read all the same. */
export type OnFailure = (folder: string, error: SkillmountError) => void;

/** Hashes the skills of these layers as they are now. Of two with one name, the later wins. */
export async function readLayers(
  context: Context,
  worktree: Worktree,
  layers: readonly string[],
  onFailure: OnFailure = (_, { message }) => context.warn('source', message),
): Promise<LayerSkill[]> {
  const winners = new Map<string, LayerSkill>();
  for (const { layer, path, tree, leftOut } of await walkLayers(context, worktree, layers, onFailure)) {
    await attempt(path, onFailure, async () => {
      const name = await nameOf(tree, path, leftOut);
      const earlier = winners.get(name);
      const skill = { name, path, layer, shadows: earlier ? [...earlier.shadows, earlier.path] : [], tree, folder: '' };
      warnOfLeftOut(context, name, leftOut);
      winners.set(name, { ...skill, digest: await hashSkill(tree, name, await filesOf(context, tree, skill)) });
      return [];
    });
  }
  return [...winners.values()];
}

/** Lists the files of every skill in these layers, in their order, and reads none. */
export async function walkLayers(
  context: Context,
  worktree: Worktree,
  layers: readonly string[],
  onFailure: OnFailure,
): Promise<{ layer: string; path: string; tree: Tree; leftOut: LeftOut[] }[]> {
  const ignores = openIgnores(context);
  const forbidden = [worktree.root, ...cacheFolders(context)];
  // A link to a folder above one of these would reach it too.
  const isForbidden = (path: string) => forbidden.some((folder) => isWithin(folder, path) || isWithin(path, folder));
  const walk = (layer: string, path: string) =>
    attempt(path, onFailure, async () => {
      const real = checkOutside(context, worktree, path);
      return [{ layer, path, ...(await walkSkill(real, { layer: realPath(layer), ignores, isForbidden })) }];
    });
  const walked = layers.map((layer) =>
    attempt(layer, onFailure, () => Promise.all(skillsIn(context, worktree, layer).map((path) => walk(layer, path)))),
  );
  return (await Promise.all(walked)).flat(2);
}

async function attempt<T>(folder: string, onFailure: OnFailure, action: () => Promise<T[]>): Promise<T[]> {
  try {
    return await action();
  } catch (cause) {
    onFailure(folder, recoverable(cause));
    return [];
  }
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

function skillsIn(context: Context, worktree: Worktree, layer: string): string[] {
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
    .filter((path) => ignoring(UNREACHABLE, () => statSync(join(path, 'SKILL.md')))?.isFile());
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
