// Which manifest and lock count: those of the base, and never the worktree's own unless a preview asks for them.

import { sha256 } from '../../cache/digest.ts';
import type { Context } from '../../support/context.ts';
import { SkillmountError } from '../../support/error.ts';
import { pause } from '../../support/pause.ts';
import { decode } from '../../support/text.ts';
import { type Worktree, workspacesOf } from '../repository.ts';
import { checkAgreement, LOCK, type Project, type ProjectFiles } from './project.ts';
import { loadProject, readCommits, readWorkingFiles } from './read.ts';
import { type Base, isCommit, openRefs } from './refs.ts';

export type { Base };

export interface BaseOptions {
  /** A ref or commit. Default: the settings', the one that the default branch's manifest names, or that branch. */
  base?: string;
  /** Read the working copy in place of the base. */
  preview?: boolean;
}

/** What a worktree keeps of how its base was found. */
export interface BaseMemory {
  /** The default branch stays the same for as long as it exists, whatever becomes of `origin/HEAD`. */
  defaultBranch?: string;
  /** A base that was named but does not exist, so that the next in order counts. */
  lost?: string;
}

export interface BaseRequest extends BaseMemory {
  /** Named in this call, so it must exist. */
  given?: string;
  /** Named in an earlier call. */
  remembered?: string;
  /** The last base, which is looked up early to save a git process. */
  likely?: string;
}

export interface FoundBase {
  base?: Base;
  files?: ProjectFiles;
  /** Present if finding the base took a parse of `files`. */
  parsed?: Project;
  memory: BaseMemory;
  /** The base is a branch that has diverged from its upstream. */
  diverged?: boolean;
}

export interface BaseProject {
  base?: Base;
  /** Absent in a repository that has pinned nothing. */
  project?: Project;
  /** Tells one lock from another without parsing either. */
  lockHash: string;
}

/** The first base that exists: given, remembered, in the settings, in the default branch's manifest, or that branch. */
export async function findBase(context: Context, worktree: Worktree, request: BaseRequest): Promise<FoundBase> {
  const { given, remembered, likely } = request;
  const inSettings = workspacesOf(context, worktree).findLast(({ base }) => base)?.base;
  const named = [given, remembered, inSettings].filter((name) => name !== undefined);
  const refs = openRefs(context, worktree.root, [
    ...named,
    ...[request.defaultBranch, likely].flatMap((name) => name ?? []),
  ]);
  const memory: BaseMemory = { defaultBranch: request.defaultBranch };
  const resolve = async (name: string) => {
    if (name.startsWith('-') || name === '')
      throw new SkillmountError('usage', `"${name}" is not a ref`, 'a base is a branch, a tag or a commit');
    const base = await refs.resolve(name);
    // Nothing else can stand in for a commit that was asked for by its id.
    if (!base && (name === given || isCommit(name))) throw noSuchBase(context, name);
    if (!base) memory.lost ??= name;
    return base;
  };
  const conclude = async (base?: Base, read?: Map<string, ProjectFiles | undefined>): Promise<FoundBase> => {
    if (memory.lost && memory.lost !== request.lost)
      context.warn(
        'base',
        `the base ${memory.lost} does not exist${base ? `, so ${base.ref} counts in its place` : ''}`,
      );
    if (!base) return { memory };
    const files = read?.has(base.commit) ? read : await readCommits(context, worktree, [base.commit]);
    return { base, files: files.get(base.commit), memory, diverged: refs.hasDiverged(base.ref) };
  };

  for (const name of named) {
    const base = await resolve(name);
    if (base) return conclude(base);
  }
  const fallback = await refs.defaultBranch(request.defaultBranch);
  memory.defaultBranch = fallback?.ref;
  if (request.defaultBranch !== fallback?.ref) memory.lost ??= request.defaultBranch;
  if (!fallback) return conclude();
  const expected = likely === undefined ? undefined : await refs.defaultBranch(likely);
  const read = await readCommits(context, worktree, [fallback.commit, ...(expected ? [expected.commit] : [])]);
  const files = read.get(fallback.commit);
  const parsed = files && (await loadProject(context, files, `${fallback.ref}:`));
  const inManifest = parsed?.base && (await resolve(parsed.base));
  return inManifest ? conclude(inManifest, read) : { ...(await conclude(fallback, read)), parsed };
}

/** Parses the files of a base, or of the working copy, and refuses them if they disagree. */
export async function loadChecked(
  context: Context,
  { base, files, parsed }: Omit<FoundBase, 'memory'>,
): Promise<BaseProject> {
  const project = parsed ?? (files && (await loadProject(context, files, base && `${base.ref}:`)));
  await pause();
  if (project) checkAgreement(project, base ? `on ${base.ref}` : 'in the working copy');
  return { base, project, lockHash: hashText(files?.lock) };
}

/** The same for a manifest or lock whatever a checkout did to its line endings. */
export function hashText(file: Buffer | undefined): string {
  return sha256(file ? decode(file).replaceAll('\r\n', '\n') : '');
}

/** Placing nothing, where the working copy has pins, would look like a fault. */
export function checkLockIsOnBase(worktree: Worktree, { base, files }: FoundBase): void {
  if (files?.lock || !readWorkingFiles(worktree)?.lock) return;
  throw base
    ? new SkillmountError(
        'not-found',
        `${LOCK} is in the working copy but not on ${base.ref}`,
        `commit it to ${base.ref} (git add --force, if it is ignored), or try it first with --preview; if ${base.ref} has dropped it, run: skillmount unplace`,
      )
    : new SkillmountError(
        'not-found',
        'there is no base branch: no origin/HEAD, main or master',
        'commit the lock to one, name a branch or HEAD with --base, set workspaces.<path>.base in the settings, or try --preview',
      );
}

function noSuchBase({ settingsFile }: Context, name: string): SkillmountError {
  return new SkillmountError(
    'not-found',
    `the base ${name} is not a branch, tag or commit here`,
    `fetch it, or name another with --base; --reset forgets an earlier --base, and one may be set in ${settingsFile}`,
  );
}
