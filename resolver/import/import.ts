import { existsSync } from 'node:fs';
import { dirname, join, relative, resolve } from 'node:path';
import { withClaim } from '../../cache/claims.ts';
import { cacheOf, pathOf, readSkillIndex } from '../../cache/layout.ts';
import type { Context, Options } from '../../support/context.ts';
import { ignoring, SkillmountError } from '../../support/error.ts';
import { isWithin, lstatIfExists, readIfExists, realPath, slashed } from '../../support/files.ts';
import { mapParallel } from '../../support/parallel.ts';
import { byName, groupBy, redact } from '../../support/text.ts';
import { AGENT_FOLDERS } from '../agents.ts';
import { orderFor, pinSkills } from '../pin.ts';
import { addPins } from '../project/change.ts';
import { editProject } from '../project/edit.ts';
import { excludeFromPackages } from '../project/packers.ts';
import { type Pin, type PinnedSkill, showPin } from '../project/project.ts';
import { locationOf, type Worktree } from '../repository.ts';
import type { Order } from '../skills/build.ts';
import { normalizeName } from '../skills/name.ts';
import { findNamed, selectAll, selectNamed, survey } from '../skills/select.ts';
import { checkRef, checkSubpath, isLocal, parseSource, type SourceSpec } from '../source/grammar.ts';
import { type OpenSource, storedPath, withSource } from '../source/open.ts';
import { FOREIGN_LOCKS, type ForeignSkill, parseForeignLock, skillsCliHash } from './foreign-locks.ts';

export interface ImportOptions extends Options {
  /** Default: each of the known lock files that is in the repository's root. */
  file?: string;
  allowInvisible?: boolean;
}

export interface Imported {
  /** `drifted`: the other tool recorded no commit, and what upstream has now is not what it hashed. */
  skills: (PinnedSkill & { drifted: boolean })[];
  /** The other tool's lock and its copies of these skills, which are the user's to remove. */
  leftovers: string[];
  /** The files that were given rules, so that npm or hatchling does not publish what is placed. */
  excludedIn: string[];
}

type Wanted = ForeignSkill & { spec: SourceSpec };

export async function importLock(context: Context, options: ImportOptions, worktree: Worktree): Promise<Imported> {
  return withClaim(context, 'all', async () => {
    const files = options.file ? [resolve(context.cwd, options.file)] : findLocks(worktree);
    const wanted = files.flatMap((file) => readWanted(context, worktree, file));

    const groups = groupBy(wanted, ({ spec, commit }) => JSON.stringify([spec.source, spec.ref, commit]));
    const results = await mapParallel(groups.values(), (group) =>
      withSource(context, locationOf(worktree), { ...group[0].spec, commit: group[0].commit }, (opened) =>
        importFrom(context, worktree, opened, group, options),
      ),
    );
    const skills = results.flat().map(({ drifted, ...pin }) => ({ ...showPin(pin), drifted }));
    if (skills.length === 0) {
      throw new SkillmountError(
        'not-found',
        `${files.join(', ')} names no skill that can be pinned`,
        'pin skills with: skillmount add <source>',
      );
    }
    await editProject(context, worktree, (project) => {
      for (const pins of results) addPins(project, pins);
    });

    const locks = files.map((file) => slashed(relative(worktree.root, file)));
    const copies = copiesOf(context, worktree, skills);
    const excludedIn = await excludeFromPackages(context, worktree);
    return { skills: skills.sort(byName), leftovers: [...locks, ...copies], excludedIn };
  });
}

function findLocks({ root }: Worktree): string[] {
  const files = FOREIGN_LOCKS.map((name) => join(root, name)).filter(existsSync);
  if (files.length > 0) return files;
  throw new SkillmountError(
    'not-found',
    `${root} has none of ${FOREIGN_LOCKS.join(', ')}`,
    'name the file: skillmount import <file>',
  );
}

function readWanted(context: Context, worktree: Worktree, file: string): Wanted[] {
  const bytes = readIfExists(file);
  if (!bytes) throw new SkillmountError('not-found', `there is no file ${file}`, 'check the path');
  return parseForeignLock(bytes, file).flatMap((skill) => {
    const spec = ignoring(['usage'], () => parseSource(skill.source));
    if (!spec) {
      context.warn(
        'skipped',
        `skipped ${skill.name ?? 'a dependency'}: ${redact(skill.source)} is neither a git repository nor a folder`,
      );
      return [];
    }
    if (isLocal(spec)) spec.source = storedPath({ ...context, cwd: dirname(file) }, worktree, spec.source);
    return { ...skill, spec: { ...spec, ref: skill.ref ? checkRef(skill.ref) : spec.ref } };
  });
}

async function importFrom(
  context: Context,
  worktree: Worktree,
  opened: OpenSource,
  group: Wanted[],
  options: ImportOptions,
): Promise<(Pin & { drifted: boolean })[]> {
  const everywhere = await survey(opened);
  const orders = new Map<string, Order & { hash?: string }>();
  for (const { name, path: written, hash } of group) {
    const path = written && checkSubpath(written);
    if (name === undefined) {
      const found = path ? await survey({ ...opened, path }) : everywhere;
      // An APM package may hold only prompts or instructions.
      if (found.skills.length === 0)
        context.warn('skipped', `skipped ${opened.source}${path ? `/${path}` : ''}: it holds no skill`);
      else for (const skill of await selectAll(context, found)) orders.set(skill.name, orderFor(skill));
      continue;
    }
    // Without a recorded commit the folder may have moved, or been given to another skill.
    const atPath = everywhere.skills.find(({ folder }) => (folder || '.') === path);
    const skill =
      (hash ? await findNamed(context, everywhere, name, path) : undefined) ??
      atPath ??
      (await selectNamed(context, everywhere, name));
    const order = orderFor(skill, normalizeName(name) || skill.name);
    orders.set(order.name, { ...order, hash });
  }

  const cache = cacheOf(context.home);
  const pinned = await pinSkills(context, locationOf(worktree), opened, [...orders.values()], options);
  return pinned.map(({ pin, files }) => {
    const recorded = orders.get(pin.name)?.hash;
    // Their hash skips symlinks.
    const linked = new Set(files.filter((file) => file.linked).map(({ path }) => path));
    const hashed = () => (readSkillIndex(cache, pin.digest) ?? []).filter(({ path }) => !linked.has(path));
    return {
      ...pin,
      drifted: recorded !== undefined && recorded !== skillsCliHash(pathOf(cache, 'skills', pin.digest), hashed()),
    };
  });
}

/** What the other tool put in agents' folders. A plain `skills/` is more likely a source, and is never named. */
function copiesOf({ home }: Context, { root }: Worktree, skills: PinnedSkill[]): string[] {
  const sources = new Set(skills.map(({ source, path }) => join(root, source, path)));
  return [...new Set(Object.values(AGENT_FOLDERS))]
    .filter((folder) => folder.startsWith('.') && existsSync(join(root, folder)))
    .flatMap((folder) => skills.map(({ name }) => `${folder}/${name}`))
    .filter((path) => lstatIfExists(join(root, path)) && !sources.has(join(root, path)))
    .filter((path) => !isWithin(home, realPath(join(root, path))));
}
