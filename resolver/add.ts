// Checks the options of `add` and opens its source. take.ts does the rest, and is loaded while the source downloads.
import { resolve } from 'node:path';
import { withClaim } from '../cache/claims.ts';
import type { Context } from '../support/context.ts';
import { expandTilde } from '../support/env.ts';
import { SkillmountError } from '../support/error.ts';
import { loadAhead } from '../support/load-ahead.ts';
import { checkAgent, DEFAULT_AGENTS } from './agents.ts';
import { readWorkingProject } from './project/edit.ts';
import type { ManifestEntry } from './project/project.ts';
import { pinToRename } from './repin.ts';
import { findWorktree, locationOf, type Worktree } from './repository.ts';
import { checkName, normalizeName } from './skills/name.ts';
import { checkNotPlacedInto } from './skills/own.ts';
import { checkRef, checkSubpath, isLocal, type SourceSpec } from './source/grammar.ts';
import { type OpenSource, storedPath, withSource } from './source/open.ts';
import { parseTyped } from './source/shorthand.ts';
import type { Added, AddOptions, Offer, Request, SourceOptions } from './take.ts';
import { versionToAdd } from './versions.ts';

export async function add(context: Context, options: AddOptions, worktree: Worktree): Promise<Added> {
  const request = await readRequest(context, options, worktree);
  const { spec, project } = request;
  const location = locationOf(worktree);
  const given = { ...spec, names: request.skills, ...pinToRename(project, spec, request.skills, options.as) };
  const version = await versionToAdd(context, location, given, [...request.skills, ...request.plugins], request);
  const pinFrom = async (opened: OpenSource) => (await import('./take.ts')).take(context, request, opened);
  return withClaim(context, 'all', () => {
    if (!isLocal(spec))
      void loadAhead(
        () => import('../support/frontmatter.ts'),
        () => import('./project/format.ts'),
        () => import('./take.ts'),
      );
    return withSource(context, location, version, pinFrom);
  });
}

export async function listSource(
  context: Context,
  options: SourceOptions & Pick<AddOptions, 'agents'>,
): Promise<Offer> {
  const spec = await specOf(context, options, () => entriesHere(context));
  // A folder of this repository is read as `add` would read it.
  const worktree = isLocal(spec) ? await findWorktree(context) : undefined;
  if (worktree) spec.source = storedPath(context, worktree, spec.source);
  const location = worktree ? locationOf(worktree) : { root: context.cwd };
  return withSource(context, location, await versionToAdd(context, location, spec, [], {}), async (opened) =>
    (await import('./take.ts')).offerOf(context, opened, agentsOf(options)),
  );
}

/** Outside a project there are none. */
async function entriesHere(context: Context): Promise<ManifestEntry[]> {
  const worktree = await findWorktree(context);
  return worktree ? (await readWorkingProject(context, worktree)).entries : [];
}

async function readRequest(context: Context, options: AddOptions, worktree: Worktree): Promise<Request> {
  const project = await readWorkingProject(context, worktree);
  const spec = await specOf(context, options, async () => project.entries);
  const skills = [...words(options.skills), ...(spec.skill ? [spec.skill] : [])];
  const plugins = words(words(options.plugins).map((name) => normalizeName(name) || name));
  const agents = agentsOf(options);
  if (options.all && skills.length > 0)
    throw new SkillmountError('usage', '--all and named skills exclude each other', 'pass one of them');
  if (plugins.length > 0 && (options.all || skills.length > 0 || options.as !== undefined))
    throw new SkillmountError(
      'usage',
      '--plugin takes a plugin whole and under its own name',
      'leave out --all, --skill and --as',
    );
  if (options.as !== undefined) checkName(options.as);

  // A project that has pins keeps its agents, or naming one more would take the skills away from the others.
  const kept = project.pins.length > 0 ? (project.agents ?? DEFAULT_AGENTS) : [];
  if (agents) project.agents = [...new Set([...kept, ...agents])];
  if (isLocal(spec)) {
    const typed = resolve(context.cwd, expandTilde(spec.source, context.env), spec.path ?? '.');
    checkNotPlacedInto(context, worktree, project.agents, [typed]);
    spec.source = storedPath(context, worktree, spec.source);
  }
  const { minimumAge = project.minimumAge } = options;
  return { ...options, minimumAge, spec, skills, plugins, agents, worktree, project };
}

function agentsOf({ agents }: Pick<AddOptions, 'agents'>): string[] | undefined {
  return agents?.length ? words(agents).map(checkAgent) : undefined;
}

function words(list: string[] = []): string[] {
  return [...new Set(list.flatMap((word) => word.split(',').filter(Boolean)))];
}

async function specOf(
  { env, warn }: Context,
  { source, ref, path }: SourceOptions,
  entries: () => Promise<ManifestEntry[]>,
): Promise<SourceSpec> {
  const spec = await parseTyped(env, source, entries);
  if (spec.kind === 'git' && spec.refAfterAt && !source.includes('#'))
    warn('source', `@ names a skill, but ${spec.ref} was taken as a ref; write a ref as ${spec.source}#${spec.ref}`);
  return {
    ...spec,
    ref: ref === undefined ? spec.ref : checkRef(ref),
    path: path === undefined ? spec.path : checkSubpath(path),
  };
}
