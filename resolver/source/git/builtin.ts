import * as fs from 'node:fs';
import { STATUS_CODES } from 'node:http';
import { join } from 'node:path';
import { Readable } from 'node:stream';
import { buffer } from 'node:stream/consumers';
import {
  addRemote,
  fetch,
  type HttpClient,
  init,
  listServerRefs,
  readBlob,
  readCommit,
  readObject,
} from 'isomorphic-git';
import type { Context } from '../../../support/context.ts';
import { hasCode, SkillmountError } from '../../../support/error.ts';
import { isSilence, request } from '../../../support/http.ts';
import { mayFollow } from '../address.ts';
import { COMMIT } from '../spec.ts';
import { joinPath, type Listed, listedTree, listingCounter, type Tree } from '../tree.ts';
import { type Remote, type RemoteOptions, remoteFailure, stalled } from './remote.ts';

type Repository = { fs: typeof fs; gitdir: string; cache: object };

/** A remote reached through isomorphic-git, for machines without git. It speaks only http(s), and fetches whole commits. */
export function builtinRemote(context: Context, { source, url, credentials, scratch }: RemoteOptions): Remote {
  if (!/^https?:/.test(url)) {
    throw new SkillmountError(
      'unsupported',
      `${source} cannot be fetched without the git program`,
      'install git and leave SKILLMOUNT_GIT unset, or use an https URL',
    );
  }

  async function connect<T>(
    action: (client: { http: HttpClient; url: string; onAuth(): object }) => Promise<T>,
  ): Promise<T> {
    try {
      return await action({
        http: clientFor(context, source),
        url,
        onAuth: () => credentials ?? { cancel: true },
      });
    } catch (error) {
      if (error instanceof SkillmountError || hasCode(error, 'ENOSPC', 'EDQUOT')) throw error;
      const { message } = error as Error;
      const denied = hasCode(error, 'UserCanceledError') || /HTTP Error: 40[13]/.test(message);
      throw remoteFailure(source, denied ? 'authentication failed' : message, denied);
    }
  }

  const advertised = () => connect((client) => listServerRefs({ ...client, symrefs: true, peelTags: true }));

  async function resolve(revision: string | undefined): Promise<{ ref: string; commit: string } | undefined> {
    if (revision && COMMIT.test(revision)) return { ref: revision, commit: revision };
    const refs = await advertised();
    const names = revision ? ['', 'refs/heads/', 'refs/tags/'].map((prefix) => prefix + revision) : ['HEAD'];
    const [found] = names.flatMap((name) => refs.filter(({ ref }) => ref === name));
    return (
      found && {
        ref: revision ?? found.target?.replace('refs/heads/', '') ?? found.oid,
        commit: found.peeled ?? found.oid,
      }
    );
  }

  const needsGit = () =>
    Promise.reject(
      new SkillmountError(
        'unsupported',
        `the history of ${source} cannot be read without the git program`,
        'install git, or give a branch, a tag or a full commit id',
      ),
    );

  return {
    expand: needsGit,
    listTags: needsGit,
    listCommits: needsGit,
    listRefs: async () => (await advertised()).flatMap(({ ref }) => /^refs\/(?:heads|tags)\/(.+)/.exec(ref)?.[1] ?? []),

    async open(revision) {
      context.report({ type: 'fetch', source });
      const resolved = await resolve(revision);
      if (!resolved) return undefined;
      const { commit } = resolved;
      const repository = { fs, gitdir: fs.mkdtempSync(join(scratch, 'git-')), cache: {} };
      await init({ ...repository, bare: true });
      await addRemote({ ...repository, remote: 'origin', url });
      const root = await connect(async (client) => {
        try {
          await fetch({ ...repository, ...client, remote: 'origin', ref: commit, singleBranch: true, depth: 1 });
          return (await readCommit({ ...repository, oid: commit })).commit.tree;
        } catch (error) {
          if (hasCode(error, 'NotFoundError')) return undefined;
          throw error;
        }
      });
      return root === undefined ? undefined : { ...resolved, tree: await treeAt(repository, root, source) };
    },
  };
}

async function treeAt(repository: Repository, root: string, source: string): Promise<Tree> {
  const files: Listed[] = [];
  const folders = [{ path: '', id: root }];
  const count = listingCounter(source);
  for (const folder of folders) {
    for (const entry of await readFolder(repository, folder.id)) {
      const path = joinPath(folder.path, entry.path);
      count(path);
      (entry.mode === '40000' ? folders : files).push({ ...entry, path });
    }
  }
  return listedTree(files, {
    async read(ids, visit) {
      for (const id of ids) {
        const { blob } = await readBlob({ ...repository, oid: id });
        await visit({ id, size: blob.length, content: [Buffer.from(blob.buffer, blob.byteOffset, blob.length)] });
      }
    },
  });
}

/** The library's `readTree` refuses a whole folder for one unsafe name. Here that must cost only the skill it is in. */
async function readFolder(repository: Repository, oid: string): Promise<Listed[]> {
  const { object } = await readObject({ ...repository, oid, format: 'content' });
  const raw = Buffer.from(object as Uint8Array).toString('latin1');
  return Array.from(raw.matchAll(/0*(\d+) ([^\0]*)\0(.{20})/gsy), ([, mode = '', name = '', id = '']) => ({
    mode,
    path: Buffer.from(name, 'latin1').toString(),
    id: Buffer.from(id, 'latin1').toString('hex'),
  }));
}

/** Our HTTP client, in the shape that isomorphic-git takes. */
function clientFor(context: Context, source: string): HttpClient {
  const fail = (cause: Error) =>
    isSilence(cause) ? stalled(source, context.timeout) : remoteFailure(source, cause.message, false);
  return {
    async request({ url, method, headers, body }) {
      const sent = { url, method, headers, body: body && (await buffer(body)) };
      return request(
        context,
        { ...sent, follow: mayFollow(context), limit: 'builtinBytes', fail },
        async (response) => ({
          url,
          statusCode: response.status,
          statusMessage: STATUS_CODES[response.status] ?? '',
          headers: response.headers as Record<string, string>,
          // Parsing takes many times an answer's size in memory, so the answer is checked against the limit first.
          body: Readable.from(await Readable.from(response.body).toArray())[Symbol.asyncIterator](),
        }),
      );
    },
  };
}
