import { mkdtempSync } from 'node:fs';
import { join } from 'node:path';
import type { Context } from '../../support/context.ts';
import { SkillmountError } from '../../support/error.ts';
import { DISK_FULL, git, gitMessage } from '../../support/git.ts';
import type { RunResult } from '../../support/run.ts';
import { redact } from '../../support/text.ts';
import { remoteFailure, stalled } from './failures.ts';
import { boundsOf } from './git-bounds.ts';
import { COMMIT, type Credentials } from './grammar.ts';
import { listFiles, readBlobs } from './objects.ts';
import { type Blobs, listedTree, type Remote, type Revision } from './tree.ts';

export interface RemoteOptions {
  /** For messages. */
  source: string;
  url: string;
  credentials?: Credentials;
  scratch: string;
}

const SETTINGS = [
  'core.hooksPath=/dev/null',
  'core.fsync=none',
  'gc.auto=0',
  'maintenance.auto=false',
  // Only index-pack reports progress without a terminal, and progress is how a stall is told from a long fetch.
  'fetch.unpackLimit=1',
  'fetch.recurseSubmodules=no',
  // Otherwise the server leaves out blobs that it believes we have, since we have their commit.
  'fetch.negotiationAlgorithm=noop',
  // Nothing is ever checked out, and paths are checked skill by skill. fsck would refuse the whole source for one.
  'fetch.fsckObjects=false',
];

/** Answers git from the environment, which keeps the secret out of argument lists and of the user's own helpers. */
const HELPER = `!f() { printf 'username=%s\\npassword=%s\\n' "$SKILLMOUNT_GIT_USER" "$SKILLMOUNT_GIT_PASSWORD"; }; f`;
const LOCAL_UPLOAD_PACK = 'git -c uploadpack.allowFilter=true -c uploadpack.allowAnySHA1InWant=true upload-pack';

const NOT_THERE = /unadvertised object|not our ref|Remote branch .* not found|couldn't find remote ref/;
const DENIED =
  /Authentication failed|could not read (Username|Password)|Permission denied \(|Host key verification|error: 40[13]/;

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

  /** Downloads one revision into a new repository. A branch or tag becomes its HEAD. */
  async function download(revision: string | undefined, partial: boolean) {
    const gitDir = mkdtempSync(join(scratch, 'git-'));
    const shallow = ['--depth=1', ...(partial ? ['--filter=blob:none'] : [])];
    let result: RunResult;
    if (revision && isExact(revision)) {
      const format = `--object-format=${COMMIT.test(revision) && revision.length === 64 ? 'sha256' : 'sha1'}`;
      await git(context, ['init', '--quiet', '--bare', '--template=', format, gitDir], { cwd: scratch });
      result = await fetch(gitDir, [...shallow, COMMIT.test(revision) ? revision : `${revision}:${revision}`]);
      // An older server hands out only the tips of refs, so there the commit must come with its history.
      if (result.status !== 0 && COMMIT.test(revision))
        result = await fetch(gitDir, [...shallow.slice(1), '+refs/heads/*:refs/heads/*', '+refs/tags/*:refs/tags/*']);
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
      // A server that filters but will not hand out single blobs.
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

    async open(revision): Promise<Revision | undefined> {
      context.report({ type: 'fetch', source });
      const repository = await download(revision, true);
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
function isExact(revision: string): boolean {
  return COMMIT.test(revision) || revision.startsWith('refs/');
}

/** Gives the function that runs git against the remote. A download into `gitDir` may fail for a missing revision. */
function connector(context: Context, { source, url, scratch, credentials: given }: RemoteOptions) {
  let credentials = given;
  const { interactive } = context;
  // A person at a prompt is silent for longer than a working server.
  const idleTimeout = context.timeout * (interactive ? 4 : 1);
  const silent = interactive
    ? {}
    : { GIT_TERMINAL_PROMPT: '0', GCM_INTERACTIVE: 'never', SSH_ASKPASS_REQUIRE: 'never' };
  const onStderr = (text: string) => {
    const detail = text.match(/(Receiving objects|Resolving deltas):[^\r\n]*/g)?.at(-1);
    if (detail) context.report({ type: 'fetch', source, detail: detail.trim() });
  };

  return async function connect(args: string[], gitDir?: string, input?: string): Promise<RunResult> {
    const bounds = boundsOf(source, scratch, gitDir);
    const helper = credentials ? ['credential.helper=', `credential.${new URL(url).origin}.helper=${HELPER}`] : [];
    const env = {
      ...silent,
      ...bounds.env,
      // Under the first protocol, git fetches a shallow remote's boundary lazily, from within itself, fifty times over.
      GIT_NO_LAZY_FETCH: '1',
      SKILLMOUNT_GIT_USER: credentials?.username,
      SKILLMOUNT_GIT_PASSWORD: credentials?.password,
    };
    const config = [...SETTINGS, ...helper].flatMap((setting) => ['-c', setting]);
    // Detached, ssh has no terminal to ask on, and fails at once instead.
    const how = { cwd: scratch, env, input, idleTimeout, onStderr, detached: !interactive, accept: 'any' } as const;
    const result = await git(context, [...config, ...args], { ...how, check: bounds.check });
    if (result.status === 0 || (gitDir && NOT_THERE.test(result.stderr))) return result;
    bounds.checkMemory(result.stderr);
    if (result.timedOut) throw stalled(source, idleTimeout);
    const denied = DENIED.test(result.stderr);
    if (denied && credentials?.password === '') {
      // That was a plain user name after all. The user's own helper may know the password.
      credentials = undefined;
      return connect(args, gitDir, input);
    }
    const message = redact(gitMessage(result));
    if (DISK_FULL.test(result.stderr)) {
      throw new SkillmountError(
        'system',
        `cannot fetch ${source}: ${message}`,
        `free some space in ${context.home}, then run the command again`,
      );
    }
    throw remoteFailure(source, message, denied);
  };
}
