import { mkdtempSync } from 'node:fs';
import { join } from 'node:path';
import type { Context } from '../../../support/context.ts';
import { git } from '../../../support/git.ts';
import type { RunResult } from '../../../support/run.ts';
import { listFiles, readBlobs } from '../objects.ts';
import { COMMIT, type Version } from '../spec.ts';
import { type Blobs, listedTree } from '../tree.ts';
import { connector } from './connect.ts';
import type { Remote, RemoteOptions } from './remote.ts';

const LOCAL_UPLOAD_PACK = 'git -c uploadpack.allowFilter=true -c uploadpack.allowAnySHA1InWant=true upload-pack';
const TAGS = '+refs/tags/*:refs/tags/*';
const HEADS = '+refs/heads/*:refs/heads/*';

/**
 * A remote reached through the git program, with the user's keys and credential helpers. Each revision gets a throwaway
 * bare repository, since parallel fetches into a shared one fail. It holds one commit and its trees, and blobs come
 * only when they are asked for.
 */
export function gitRemote(context: Context, options: RemoteOptions): Remote {
  const { source, url, scratch } = options;
  const connect = connector(context, options);
  const uploadPack = url.startsWith('file:') ? [`--upload-pack=${LOCAL_UPLOAD_PACK}`] : [];
  const inside = (gitDir: string) => ({ cwd: scratch, env: { GIT_DIR: gitDir, GIT_NO_LAZY_FETCH: '1' } });
  const fetch = (gitDir: string, args: string[], input?: string) => {
    const promisor = args.includes('--filter=blob:none') ? ['-c', 'remote.pinned.promisor=true'] : [];
    const command = ['fetch', '--progress', '--no-tags', '--no-write-fetch-head', ...uploadPack, 'pinned', ...args];
    const remote = [`--git-dir=${gitDir}`, '-c', `remote.pinned.url=${url}`, ...promisor];
    return connect([...remote, ...command], gitDir, input);
  };

  async function create(commit = ''): Promise<string> {
    const gitDir = mkdtempSync(join(scratch, 'git-'));
    const format = `--object-format=${COMMIT.test(commit) && commit.length === 64 ? 'sha256' : 'sha1'}`;
    await git(context, ['init', '--quiet', '--bare', '--template=', format, gitDir], { cwd: scratch });
    return gitDir;
  }

  /** The lines that a git command prints in a repository. */
  async function ask(gitDir: string, args: string[]): Promise<string[]> {
    const { stdout, status } = await git(context, args, { ...inside(gitDir), accept: [1, 128] });
    return status === 0 ? stdout.toString().split('\n').filter(Boolean) : [];
  }

  /** Downloads one revision into a new repository. A branch or tag becomes its HEAD. */
  async function download(revision: string | undefined, partial: boolean, depth = 1) {
    const gitDir = isExact(revision) ? await create(revision) : mkdtempSync(join(scratch, 'git-'));
    const shallow = [`--depth=${depth}`, ...(partial ? ['--filter=blob:none'] : [])];
    let result: RunResult;
    if (revision && isExact(revision)) {
      result = await fetch(gitDir, [...shallow, COMMIT.test(revision) ? revision : `${revision}:${revision}`]);
      // An older server hands out only the tips of refs, so there the commit must come with its history.
      if (result.status !== 0 && COMMIT.test(revision))
        result = await fetch(gitDir, [...shallow.slice(1), HEADS, TAGS]);
    } else {
      const branch = revision ? [`--branch=${revision}`] : [];
      const flags = ['--bare', '--progress', '--template=', '--no-tags', ...shallow, ...branch, ...uploadPack];
      // git daemon leaves Nagle's algorithm on, so each exchange stalls for 40 ms. The first protocol has one fewer.
      const protocol = url.startsWith('git:') ? ['-c', 'protocol.version=0'] : [];
      result = await connect([...protocol, 'clone', ...flags, '--', url, gitDir], gitDir);
    }
    return result.status === 0
      ? { gitDir, partial: partial && !result.stderr.includes('filtering not recognized') }
      : undefined;
  }

  function blobsOf(commit: string, first: { gitDir: string; partial: boolean }): Blobs {
    let repository = first;
    const have = new Set<string>();
    const prefetch = async (ids: readonly string[]) => {
      const wanted = [...new Set(ids)].filter((id) => !have.has(id));
      if (!repository.partial || wanted.length === 0) return;
      const { status } = await fetch(repository.gitDir, ['--filter=blob:none', '--stdin'], `${wanted.join('\n')}\n`);
      // Some servers filter but will not hand out single blobs, so the whole commit is fetched from them.
      if (status !== 0) repository = (await download(commit, false)) ?? repository;
      for (const id of wanted) have.add(id);
    };
    const read: Blobs['read'] = async (ids, visit) => {
      await prefetch(ids);
      await readBlobs(context, ids, inside(repository.gitDir), visit);
    };
    return { prefetch, read };
  }

  return {
    async listRefs() {
      const { stdout } = await connect(['ls-remote', '--refs', '--heads', '--tags', '--', url]);
      return Array.from(stdout.toString().matchAll(/\trefs\/(?:heads|tags)\/(.+)/g), ([, name = '']) => name);
    },

    async expand(short) {
      const gitDir = await create();
      await fetch(gitDir, ['--filter=blob:none', HEADS, TAGS]);
      return (await ask(gitDir, ['rev-parse', '--verify', '--quiet', `${short}^{commit}`]))[0];
    },

    async listTags() {
      const gitDir = await create();
      await fetch(gitDir, ['--depth=1', '--filter=blob:none', TAGS]);
      // The fields with a star are those of the commit behind an annotated tag.
      const format =
        '--format=%(refname:strip=2) %(objectname) %(creatordate:unix) %(*objectname) %(*creatordate:unix)';
      return (await ask(gitDir, ['for-each-ref', format, 'refs/tags'])).map((line) => {
        const [tag, id, made, peeled, committed] = line.split(' ');
        return { tag, commit: peeled || id, date: new Date(1000 * Math.max(Number(made), Number(committed))) };
      });
    },

    async listCommits(revision, since) {
      const head = revision && isExact(revision) ? revision : 'HEAD';
      for (let depth = since ? 32 : 1; ; depth *= 16) {
        const repository = await download(revision, true, depth);
        if (!repository) return [];
        const lines = await ask(repository.gitDir, ['rev-list', '--first-parent', '--timestamp', head, '--']);
        const commits = lines.map((line): Version => {
          const [seconds, commit] = line.split(' ');
          return { commit, date: new Date(1000 * Number(seconds)) };
        });
        // A tag or a commit has only ever meant one thing, so its ancestors are not its versions.
        const [name = ''] = await ask(repository.gitDir, ['rev-parse', '--symbolic-full-name', head]);
        if (!since || !name.startsWith('refs/heads/')) return commits.slice(0, 1);
        // A commit holds all that its parent does, so it counts as no older, whatever date it claims. A date in the
        // future is not passed on, since it would hold back every later commit.
        for (let at = commits.length - 2; at >= 0; at--) {
          const [commit, parent] = [commits[at] as Version, commits[at + 1] as Version];
          if (parent.date > commit.date && +parent.date <= Date.now()) commit.date = parent.date;
        }
        const old = commits.findIndex(({ date }) => date <= since);
        if (old >= 0 || commits.length < depth) return old >= 0 ? commits.slice(0, old + 1) : commits;
      }
    },

    async open(revision) {
      context.report({ type: 'fetch', source });
      const repository = await download(revision, !options.whole);
      if (!repository) return undefined;
      const head = revision && isExact(revision) ? revision : 'HEAD';
      const here = { ...inside(repository.gitDir), accept: [128] };
      const [names, files] = await Promise.all([
        git(context, ['rev-parse', `${head}^{commit}`, '--symbolic-full-name', head], here),
        listFiles(context, ['ls-tree', '-r', '-t', '-z', head], here),
      ]);
      if (names.status !== 0) return undefined;
      const [commit = '', branch = ''] = names.stdout.toString().split('\n');
      const ref = revision ?? /^refs\/heads\/(.+)/.exec(branch)?.[1] ?? commit;
      return { ref, commit, tree: listedTree(files, blobsOf(commit, repository)) };
    },
  };
}

/** A commit or a full ref name, which `clone --branch` does not take. */
function isExact(revision = ''): boolean {
  return COMMIT.test(revision) || revision.startsWith('refs/');
}
