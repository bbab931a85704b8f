import { checkLimit } from '../../support/limits.ts';
import { pause } from '../../support/pause.ts';
import { contains, FOLDER, joinPath, type Tree, type TreeEntry } from '../source/tree.ts';

export interface SkillFile {
  /** Within the skill. */
  path: string;
  id: string;
  executable: boolean;
  /** Reached through a symlink. */
  linked: boolean;
}

export interface SkillFiles {
  files: SkillFile[];
  /** Links that lead to nothing within the source, and submodules, by their paths in the source. */
  leftOut: Map<string, 'link' | 'submodule'>;
}

/** The regular files of the skill in `folder`. A symlink stands for what it points at within the same source. */
export async function listSkillFiles(tree: Tree, folder: string, name: string): Promise<SkillFiles> {
  const found: SkillFiles = { files: [], leftOut: new Map() };
  let visits = 0;

  async function walk(real: string, shown: string, above: string[], linked: boolean): Promise<void> {
    const route = [...above, real];
    checkLimit('pathSegments', route.length, `${name}/${shown}`);
    for (const [child, entry] of tree.list(real)) {
      await pause();
      // Links can multiply folders without adding one file, so folders count towards the limit too.
      checkLimit('skillFiles', Math.max(found.files.length, ++visits / 4), name);
      const path = joinPath(shown, child);
      const own = joinPath(real, child);
      const isLink = entry.kind === 'link';
      const target = isLink ? await follow(tree, own) : { path: own, entry };
      if (!target || (isLink && route.some((open) => contains(target.path, open)))) found.leftOut.set(own, 'link');
      else if (target.entry.kind === 'submodule') found.leftOut.set(target.path, 'submodule');
      else if (target.entry.kind === 'folder') await walk(target.path, path, route, linked || isLink);
      else
        found.files.push({
          path,
          id: target.entry.id,
          executable: target.entry.kind === 'executable',
          linked: linked || isLink,
        });
    }
  }

  await walk(folder, '', [], false);
  return found;
}

/** What `path` names once links are resolved. Nothing if it dangles, is absolute, leaves the tree or loops. */
export async function follow(tree: Tree, path: string): Promise<{ path: string; entry: TreeEntry } | undefined> {
  const pending = path.split('/').reverse();
  const real: string[] = [];
  let entry = FOLDER;
  let hops = 0;
  for (let part = pending.pop(); part !== undefined; part = pending.pop()) {
    if (entry.kind !== 'folder') return undefined;
    if (part === '' || part === '.') continue;
    if (part === '..') {
      if (real.pop() === undefined) return undefined;
      continue;
    }
    const next = tree.list(real.join('/')).get(part);
    if (!next) return undefined;
    if (next.kind === 'link') {
      const target = await tree.linkTarget(next.id);
      if (++hops > 40 || /^($|\/|[a-z]:)/i.test(target)) return undefined;
      pending.push(...target.split('/').reverse());
    } else {
      real.push(part);
      entry = next;
    }
  }
  return { path: real.join('/'), entry };
}
