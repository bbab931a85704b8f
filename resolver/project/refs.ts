// Which commit the name of a base stands for.

import type { Context } from '../../support/context.ts';
import { git } from '../../support/git.ts';
import { COMMIT } from '../source/grammar.ts';

/** The commit whose manifest and lock count. */
export interface Base {
  /** A branch or tag, or the commit's id if the base does not move. */
  ref: string;
  commit: string;
  /** Present where the branch is merely behind this upstream, whose commit then counts. */
  upstream?: string;
}

interface Ref {
  commit: string;
  /** What a symbolic ref points at. */
  target: string;
  upstream: string;
  /** `<` if the branch is behind its upstream, `>` if it is ahead, and `<>` if it is both. */
  track: string;
}

const FORMAT = '--format=%(refname) %(objectname) %(symref) %(upstream) %(upstream:trackshort)';

/** One git process answers for all the branches in `likely`, and for the usual default ones. */
export function openRefs(context: Context, cwd: string, likely: readonly string[]) {
  const refs = new Map<string, Ref>();
  const listed = new Set<string>();

  async function list(patterns: string[]): Promise<void> {
    const { stdout } = await git(context, ['for-each-ref', FORMAT, ...patterns], { cwd });
    for (const line of stdout.toString().split('\n')) {
      const [name = '', commit = '', target = '', upstream = '', track = ''] = line.split(' ');
      refs.set(name, { commit, target, upstream, track });
    }
  }

  // Branches are looked up by their full names, since a tag can be called `main` too.
  async function listBranch(name: string): Promise<void> {
    if (listed.has(name)) return;
    const names = [...new Set([name, 'HEAD', 'main', 'master', ...likely])].filter((each) => !listed.has(each));
    for (const each of names) listed.add(each);
    await list(names.flatMap((each) => [`refs/heads/${each}`, `refs/remotes/*/${each}`]));
  }

  async function branch(name: string): Promise<Base | undefined> {
    // Anybody who can make a branch could give it a commit's id for a name.
    if (name === 'HEAD' || isCommit(name)) return undefined;
    await listBranch(name);
    const elsewhere = [...refs.keys()].find((full) => full.replace(/^refs\/remotes\/[^/]+\//, '') === name);
    const ref = refs.get(`refs/heads/${name}`) ?? refs.get(`refs/remotes/origin/${name}`) ?? refs.get(elsewhere ?? '/');
    if (ref?.track !== '<') return ref && { ref: name, commit: ref.commit };
    if (!refs.has(ref.upstream)) await list([ref.upstream]);
    const upstream = ref.upstream.replace(/^refs\/\w+\//, '');
    return { ref: name, commit: (refs.get(ref.upstream) ?? ref).commit, upstream };
  }

  return {
    /** A branch, tag or commit. */
    resolve: async (name: string) => (await branch(name)) ?? resolveRevision(context, cwd, name),
    /** Whether this branch, once resolved, and its upstream each have commits that the other lacks. */
    hasDiverged: (name: string) => refs.get(`refs/heads/${name}`)?.track === '<>',
    /** The branch `last` for as long as it exists; then `origin/HEAD`'s branch, `main` or `master`. */
    async defaultBranch(last: string | undefined) {
      await listBranch('HEAD');
      const head = refs.get('refs/remotes/origin/HEAD')?.target.replace('refs/remotes/origin/', '');
      for (const name of [last, head, 'main', 'master']) {
        const found = name && (await branch(name));
        if (found) return found;
      }
      return undefined;
    },
  };
}

export function isCommit(name: string): boolean {
  return COMMIT.test(name.toLowerCase());
}

async function resolveRevision(context: Context, cwd: string, revision: string): Promise<Base | undefined> {
  const parse = async (...args: string[]) => {
    const { stdout } = await git(context, ['rev-parse', '--verify', '--quiet', ...args], { cwd, accept: [1, 128] });
    return stdout.toString().trim();
  };
  const [commit, fullName] = await Promise.all([
    parse(`${revision}^{commit}`),
    isCommit(revision) ? '' : parse('--symbolic-full-name', revision),
  ]);
  if (!commit) return undefined;
  // HEAD and its kin stand for the commit they are now, or a later commit in this worktree would move the base.
  const isRef = fullName.endsWith(`/${revision}`) || fullName === revision || revision === 'origin/HEAD';
  return { ref: isRef && revision !== 'HEAD' ? revision : commit, commit };
}
