// The versions that a skill has had in a repository, for a lock that does not say which of them was installed.
import { mkdtempSync } from 'node:fs';
import { join, posix } from 'node:path';
import type { Context } from '../../support/context.ts';
import { git } from '../../support/git.ts';
import { normalizeName } from '../skills/name.ts';
import { connector } from '../source/git/connect.ts';
import type { RemoteOptions } from '../source/git/remote.ts';
import { listFiles, readBlobs } from '../source/objects.ts';
import { type Blobs, listedTree, readHeads } from '../source/tree.ts';
import { type Content, readContent } from './content.ts';

export interface SkillVersion {
  commit?: string;
  folder: string;
  content: Content;
}

/** Gives the versions in these folders, and wherever else a skill called `name` has been, the newest first. */
export type History = (name: string, folders: readonly string[]) => AsyncGenerator<SkillVersion>;

/** How many of a folder's changes are looked at. */
const DEPTH = 300;

/** The repository is cloned once, when the first version is asked for. */
export function historyOf(context: Context, options: RemoteOptions, tip: string): History {
  let cloned: ReturnType<typeof cloneHistory> | undefined;
  let gone: ReturnType<typeof readGone> | undefined;
  return async function* (name, folders) {
    cloned ??= cloneHistory(context, options);
    const { inside, blobs } = await cloned;
    const log = async (flags: string[], path: string) => {
      const args = ['log', '-z', '--no-renames', `-${DEPTH}`, ...flags, tip, '--', path];
      return (await git(context, args, inside)).stdout.toString().split('\0').filter(Boolean);
    };
    // The skill may have been in another folder of its name, or in a folder that has since been deleted.
    const namesakes = await log(['--format=', '--name-only'], `:(glob)**/${name}/SKILL.md`);
    gone ??= log(['--format=', '--raw', '--no-abbrev', '--diff-filter=D'], ':(glob)**/SKILL.md').then((fields) =>
      readGone(blobs, fields),
    );
    const former = (await gone).flatMap((skill) => (skill.name === name ? skill.file : []));
    const read = new Map<string, Buffer>();
    for (const path of new Set([...folders, ...[...namesakes, ...former].map((file) => posix.dirname(file))])) {
      const folder = path === '.' ? '' : path;
      // Every file that the folder has had comes in one round trip.
      const changes = await log(['--format=', '--raw', '--no-abbrev'], `:(literal)${path}`);
      await blobs.prefetch(changes.flatMap((line) => /^:\d+ 1[02]\d+ \w+ (\w+) /.exec(line)?.[1] ?? []));
      for (const commit of await log(['--format=%H'], `:(literal)${path}`)) {
        const tree = listedTree(await listFiles(context, ['ls-tree', '-r', '-t', '-z', commit], inside), blobs);
        if (!tree.list(folder).has('SKILL.md')) continue;
        yield { commit, folder, content: (await readContent(tree, folder, name, read)).content };
      }
    }
  };
}

/** The name that each deleted SKILL.md had. `fields` holds, for each, git's raw line and then the path. */
async function readGone(blobs: Blobs, fields: string[]) {
  const deleted = fields.flatMap((field, at) => {
    const id = /^:100\d+ 0+ (\w+) /.exec(field)?.[1];
    return id ? { id, file: fields[at + 1] ?? '' } : [];
  });
  const ids = deleted.map(({ id }) => id);
  const heads = await readHeads(blobs, ids, 4096);
  return deleted.map(({ id, file }) => ({
    file,
    name: normalizeName(/^name:(.*)/m.exec(String(heads.get(id)))?.[1] ?? ''),
  }));
}

/** Every commit, but no file until it is asked for, where the server allows that. */
async function cloneHistory(context: Context, options: RemoteOptions) {
  const gitDir = mkdtempSync(join(options.scratch, 'history-'));
  const connect = connector(context, options);
  const inside = { cwd: options.scratch, env: { GIT_DIR: gitDir, GIT_NO_LAZY_FETCH: '1' }, accept: [128] };
  const flags = ['--progress', '--filter=blob:none'];
  const bare = ['--bare', '--template=', '--origin=origin'];
  const clone = await connect(['clone', ...bare, ...flags, '--', options.url, gitDir], gitDir);
  let isWhole = clone.stderr.includes('filtering not recognized');
  const have = new Set<string>();
  const prefetch = async (ids: readonly string[]) => {
    const wanted = [...new Set(ids)].filter((id) => !have.has(id));
    if (isWhole || wanted.length === 0) return;
    const fetch = [`--git-dir=${gitDir}`, 'fetch', '--no-tags', 'origin'];
    const { status } = await connect([...fetch, ...flags, '--stdin'], gitDir, `${wanted.join('\n')}\n`);
    // Some servers filter but will not hand out single files.
    isWhole = status !== 0;
    const everything = ['--progress', '--refetch', '--no-filter', 'refs/heads/*:refs/heads/*', '--tags'];
    if (isWhole) await connect([...fetch, ...everything], gitDir);
    for (const id of wanted) have.add(id);
  };
  const read: Blobs['read'] = (ids, visit) => prefetch(ids).then(() => readBlobs(context, ids, inside, visit));
  return { inside, blobs: { prefetch, read } };
}
