import { existsSync, statSync } from 'node:fs';
import { basename, isAbsolute, join, posix, relative, resolve } from 'node:path';
import { pathToFileURL } from 'node:url';
import { cacheOf, withScratch } from '../../cache/layout.ts';
import type { Context } from '../../support/context.ts';
import { expandTilde } from '../../support/env.ts';
import { ignoring, MISSING, SkillmountError } from '../../support/error.ts';
import { isWithin, realPath, slashed } from '../../support/files.ts';
import { isWindows } from '../../support/platform.ts';
import { findProgram } from '../../support/programs.ts';
import { didYouMean } from '../../support/text.ts';
import { mainCheckout, type ProjectLocation, type Worktree } from '../repository.ts';
import { folderTree } from './folder.ts';
import { gitRemote } from './git-remote.ts';
import { COMMIT, checkSubpath, type SourceSpec } from './grammar.ts';
import { ownFolderTree } from './own-folder.ts';
import type { Remote, Revision } from './tree.ts';

export interface OpenSource extends Revision {
  source: string;
  /** The folder to look in, if the source's spelling named one. */
  path?: string;
  /** What a skill at the root is called if it gives no name. */
  rootName: string;
  /** For drafts. Removed when the source is closed. */
  scratch: string;
  /** The tree cannot say which files are executable. */
  lacksModes?: boolean;
}

export interface OpenOptions extends SourceSpec {
  /** Open this commit rather than the ref's tip. */
  commit?: string;
  /** Read a local path as a plain folder even if it is a repository by now. */
  plain?: boolean;
}

/** Opens any kind of source for the length of `action`. */
export function withSource<T>(
  context: Context,
  location: ProjectLocation,
  spec: OpenOptions,
  action: (opened: OpenSource) => Promise<T>,
): Promise<T> {
  return withScratch(cacheOf(context.home), async (scratch) => {
    const { source } = spec;
    const folder = spec.url ? undefined : localFolder(context, location, source);
    const url =
      spec.url ?? (folder && !spec.plain && isRepository(folder, location) ? pathToFileURL(folder).href : undefined);
    const opened = url
      ? await openRemote(context, spec, url, scratch)
      : await openFolder(context, location, spec, folder ?? '', scratch);
    const rootName = basename(folder ?? source.replace(':', '/')).replace(/\.git$/, '');
    return action({ source, path: spec.path, rootName, scratch, ...opened });
  });
}

/** How the manifest spells a path that the user typed: from the repository's root if it was relative, or lies inside. */
export function storedPath(context: Context, worktree: Worktree, typed: string): string {
  const folder = realPath(resolve(context.cwd, expandTilde(typed, context.env)));
  const main = mainCheckout(worktree);
  if (folder === worktree.root) return '.';
  if (isWithin(worktree.root, folder)) return `./${slashed(relative(worktree.root, folder))}`;
  if (typed.startsWith('~')) return typed;
  // From the main checkout, so that it means one folder in every worktree.
  return isAbsolute(typed) || isWithin(main, folder) ? resolve(context.cwd, typed) : slashed(relative(main, folder));
}

/** Where a stored path leads. */
export function localFolder(context: Context, { root }: ProjectLocation, source: string): string {
  return resolve(root, expandTilde(source, context.env));
}

/** The folder of the user's repository that a stored path names, if it names one. */
export function ownFolder(source: string): string | undefined {
  const folder = posix.normalize(`${source}/`).slice(0, -1);
  return /^\.($|\/)/.test(source) && !/^\.\.($|\/)/.test(folder) ? folder : undefined;
}

function isRepository(folder: string, { root, worktree }: ProjectLocation): boolean {
  const holds = (name: string) => existsSync(join(folder, name));
  return !(worktree && folder === root) && (holds('.git') || ['HEAD', 'objects', 'refs'].every(holds));
}

async function openFolder(
  context: Context,
  location: ProjectLocation,
  spec: OpenOptions,
  folder: string,
  scratch: string,
): Promise<Pick<OpenSource, 'tree' | 'lacksModes'>> {
  const own = ownFolder(spec.source);
  if (!(own && location.worktree) && !ignoring(MISSING, () => statSync(folder))?.isDirectory()) {
    throw new SkillmountError(
      'not-found',
      `there is no folder ${folder}`,
      'check the path; a source that others need is better kept in a git repository',
    );
  }
  if (spec.ref ?? spec.commit) {
    throw new SkillmountError(
      'usage',
      `${spec.source} is not a git repository of its own, so it has no ref`,
      'leave the ref out',
    );
  }
  return own && location.worktree
    ? { tree: await ownFolderTree(context, location.worktree, own, location.commit, scratch) }
    : { tree: folderTree(folder), lacksModes: isWindows };
}

async function openRemote(
  context: Context,
  spec: OpenOptions,
  url: string,
  scratch: string,
): Promise<Revision & { path?: string }> {
  const { source, credentials } = spec;
  const builtin = context.env.SKILLMOUNT_GIT === 'builtin' || !findProgram('git', context.env);
  const create = builtin ? (await import('./builtin-remote.ts')).builtinRemote : gitRemote;
  const remote = create(context, { source, url, credentials, scratch });

  const split = spec.refAndPath ? await splitRefAndPath(remote, spec.refAndPath) : undefined;
  const ref = spec.ref ?? split?.ref;
  const name = spec.commit ?? (ref === 'HEAD' ? undefined : ref);
  const revision = await remote.open(name);
  if (!revision) throw await noSuchRevision(remote, source, name);
  // A commit that was given apart from any ref says nothing about what to follow.
  return { ...revision, ref: spec.commit ? ref : (ref ?? revision.ref), path: spec.path ?? split?.path };
}

async function splitRefAndPath(remote: Remote, both: string): Promise<{ ref: string; path: string }> {
  const first = both.split('/')[0] ?? '';
  const refs = COMMIT.test(first) ? [] : await remote.listRefs();
  const [ref = first] = refs.filter((name) => `${both}/`.startsWith(`${name}/`)).sort((a, b) => b.length - a.length);
  return { ref, path: checkSubpath(both.slice(ref.length)) };
}

async function noSuchRevision(remote: Remote, source: string, name: string | undefined): Promise<SkillmountError> {
  if (name && COMMIT.test(name)) {
    return new SkillmountError(
      'not-found',
      `${source} has no commit ${name}`,
      'its history may have been rewritten; skillmount update pins what is there now, and names any skill to remove',
    );
  }
  const refs = await remote.listRefs();
  const known =
    refs.length > 0 ? `It has ${refs.slice(0, 10).join(', ')}${refs.length > 10 ? ', …' : ''}` : 'It is empty';
  const hint = `${didYouMean(name ?? 'main', refs)}${known}. --ref takes a branch, a tag or a full commit id`;
  return new SkillmountError(
    'not-found',
    `${source} has no ${name ? `branch or tag ${name}` : 'default branch'}`,
    hint,
  );
}
