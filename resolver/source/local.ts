import { existsSync, statSync } from 'node:fs';
import { basename, join } from 'node:path';
import { pathToFileURL } from 'node:url';
import type { Content } from '../../cache/draft.ts';
import { ignoring, MISSING, SkillmountError } from '../../support/error.ts';
import { readChunks } from '../../support/files.ts';
import { isWindows } from '../../support/platform.ts';
import { folderTree } from './folder.ts';
import { listGitVersions, openGit } from './git/open.ts';
import { localFolder, ownFolder } from './local-path.ts';
import { ownFolderTree } from './own-folder.ts';
import { type LocalSpec, type Opened, type OpenOptions, refuseRef, type Workplace } from './spec.ts';

export async function openLocal(place: Workplace, spec: OpenOptions<LocalSpec>): Promise<Opened> {
  const { context, location, scratch } = place;
  const path = localFolder(context, location, spec.source);
  const rootName = basename(path).replace(/\.git$/, '');
  // A folder that was pinned without a commit is read as a plain one, even if it is a repository by now.
  const url = spec.pinned && !spec.commit ? undefined : repositoryUrl(place, spec);
  if (url) return { rootName, ...(await openGit(place, { ...spec, kind: 'git', url })) };

  const unpack = async (content: Content) => (await import('./web/file.ts')).openContent(place, spec.source, content);
  const own = ownFolder(spec.source);
  if (own && location.worktree) {
    refuseRef(spec);
    const tree = await ownFolderTree(context, location.worktree, own, location.commit, scratch);
    // A path that names an archive gives a tree with that one file, under the empty name.
    const file = tree.list('').get('');
    let opened: Opened = { rootName, tree };
    await tree.read(file ? [file.id] : [], async ({ content }) => {
      opened = await unpack(content);
    });
    return opened;
  }

  const stats = ignoring(MISSING, () => statSync(path));
  if (!stats?.isDirectory() && !stats?.isFile()) {
    throw new SkillmountError(
      'not-found',
      `there is no folder or archive ${path}`,
      'check the path; a source that others need is better kept in a git repository',
    );
  }
  refuseRef(spec);
  if (stats.isFile()) return unpack(readChunks(path));
  return { rootName, tree: folderTree(path), lacksModes: isWindows };
}

export async function listLocalVersions(place: Workplace, spec: LocalSpec, since?: Date) {
  const url = repositoryUrl(place, spec);
  return url ? listGitVersions(place, { ...spec, kind: 'git', url }, since) : undefined;
}

/** The path as a URL, if it is a repository other than the user's own. */
function repositoryUrl({ context, location }: Workplace, { source }: LocalSpec): string | undefined {
  const folder = localFolder(context, location, source);
  const holds = (name: string) => existsSync(join(folder, name));
  if (location.worktree && folder === location.root) return undefined;
  return holds('.git') || ['HEAD', 'objects', 'refs'].every(holds) ? pathToFileURL(folder).href : undefined;
}
