import { sha256 } from '../../cache/digest.ts';
import type { Context } from '../../support/context.ts';
import { SkillmountError } from '../../support/error.ts';
import { git } from '../../support/git.ts';
import { decode } from '../../support/text.ts';
import { type Worktree, workspacesOf } from '../repository.ts';
import { COMMIT } from '../source/grammar.ts';
import { checkAgreement, LOCK, type Project, type ProjectFiles } from './project.ts';
import { loadProject, readCommittedFiles, readWorkingFiles } from './read.ts';

/** The commit whose manifest and lock count. */
export interface Base {
  /** A branch or tag, or the commit's id if the base does not move. */
  ref: string;
  commit: string;
}

export interface BaseOptions {
  /** A ref or commit. Default: the settings', the last placement's, `origin/HEAD`'s branch, `main` or `master`. */
  base?: string;
  /** Read the working copy in place of the base. */
  preview?: boolean;
}

export interface BaseProject {
  base?: Base;
  /** Absent in a repository that has pinned nothing. */
  project?: Project;
  /** Tells one lock from another without parsing either. */
  lockHash: string;
}

/** The project as it counts for a worktree. `lastBase` is the default for as long as it exists. */
export async function readBaseProject(
  context: Context,
  worktree: Worktree,
  options: BaseOptions,
  lastBase?: string,
): Promise<BaseProject> {
  const named = options.base ?? baseInSettings(context, worktree);
  const base = options.preview ? undefined : await resolveBase(context, worktree, named, lastBase);
  const files = options.preview
    ? readWorkingFiles(worktree)
    : base && (await readCommittedFiles(context, worktree, base.commit));
  if (!options.preview && !files?.lock && readWorkingFiles(worktree)?.lock) throw notOnBase(base);
  const project = files && (await loadProject(context, files, base && `${base.ref}:`));
  if (project) checkAgreement(project, base ? `on ${base.ref}` : 'in the working copy');
  return { base, project, lockHash: hashLock(files) };
}

export function baseInSettings(context: Context, worktree: Worktree): string | undefined {
  return workspacesOf(context, worktree).findLast(({ base }) => base)?.base;
}

/** The same for a lock whatever a checkout did to its line endings. */
export function hashLock(files: ProjectFiles | undefined): string {
  return sha256(files?.lock ? decode(files.lock).replaceAll('\r\n', '\n') : '');
}

/** Branches are looked up by their full names, since a tag can be called `main` too. */
export async function resolveBase(
  context: Context,
  { root }: Worktree,
  named: string | undefined,
  lastBase?: string,
): Promise<Base | undefined> {
  if (named?.startsWith('-') || named === '')
    throw new SkillmountError('usage', `"${named}" is not a ref`, '--base takes a branch, a tag or a commit');
  // Anybody who can make a branch could give it a commit's id for a name.
  if (named && COMMIT.test(named.toLowerCase())) return resolveRevision(context, root, named);
  const list = async (names: string[]) => {
    const patterns = names.flatMap((name) => [`refs/heads/${name}`, `refs/remotes/*/${name}`]);
    const { stdout } = await git(
      context,
      ['for-each-ref', '--format=%(refname) %(objectname) %(symref)', ...patterns],
      { cwd: root },
    );
    return stdout
      .toString()
      .split('\n')
      .map((line) => line.split(' '));
  };
  const pick = (refs: string[][], name: string): Base | undefined => {
    const isRemote = (ref = '') => ref.replace(/^refs\/remotes\/[^/]+\//, '') === name;
    const named = (full: string) => refs.find(([ref]) => ref === full);
    const commit = (named(`refs/heads/${name}`) ??
      named(`refs/remotes/origin/${name}`) ??
      refs.find(([ref]) => isRemote(ref)))?.[1];
    return commit ? { ref: name, commit } : undefined;
  };

  if (named === undefined) {
    const refs = await list(['HEAD', 'main', 'master', ...(lastBase ? [lastBase] : [])]);
    const last = lastBase && !COMMIT.test(lastBase) && pick(refs, lastBase);
    if (last) return last;
    const head = refs.find(([ref]) => ref === 'refs/remotes/origin/HEAD')?.[2]?.replace('refs/remotes/origin/', '');
    if (head) return pick(head === 'main' || head === 'master' ? refs : await list([head]), head);
    return pick(refs, 'main') ?? pick(refs, 'master');
  }
  return (named === 'HEAD' ? undefined : pick(await list([named]), named)) ?? resolveRevision(context, root, named);
}

async function resolveRevision(context: Context, cwd: string, revision: string): Promise<Base> {
  const parse = async (...args: string[]) =>
    (await git(context, ['rev-parse', '--verify', '--quiet', ...args], { cwd, accept: [1, 128] })).stdout
      .toString()
      .trim();
  const [commit, fullName] = await Promise.all([
    parse(`${revision}^{commit}`),
    parse('--symbolic-full-name', revision),
  ]);
  if (!commit)
    throw new SkillmountError(
      'not-found',
      `the base ${revision} is not a branch, tag or commit here`,
      `fetch it, or name another with --base; --reset forgets an earlier --base, and one may be set in ${context.settingsFile}`,
    );
  // HEAD and its kin stand for the commit they are now, or a later commit in this worktree would move the base.
  const isRef = fullName.endsWith(`/${revision}`) || fullName === revision || revision === 'origin/HEAD';
  return { ref: isRef && revision !== 'HEAD' ? revision : commit, commit };
}

function notOnBase(base: Base | undefined): SkillmountError {
  return base
    ? new SkillmountError(
        'not-found',
        `${LOCK} is in the working copy but not on ${base.ref}`,
        `commit it to ${base.ref} (git add --force, if it is ignored), or try it first with --preview`,
      )
    : new SkillmountError(
        'not-found',
        'there is no base branch: no origin/HEAD, main or master',
        'commit the lock to one, name a branch or HEAD with --base, set workspaces.<path>.base in the settings, or try --preview',
      );
}
