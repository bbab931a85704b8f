import { groupBy } from '../../../support/text.ts';
import { contains, FOLDER, joinPath, type Tree } from '../tree.ts';

/** One tree out of several. An id from a submodule has the number of its mount in front. */
export function graft(mounts: readonly { at: string; tree: Tree }[]): Tree {
  const inner = (id: string) => id.replace(/^\d+:/, '');
  const each = async (ids: readonly string[], action: (tree: Tree, ids: string[], prefix: string) => unknown) => {
    for (const [index, group] of groupBy(ids, (id) => String(mountOf(id))))
      await action(mounts[Number(index)]?.tree as Tree, group.map(inner), prefixOf(Number(index)));
  };
  const listings = new Map<string, ReturnType<Tree['list']>>();
  const points = new Set(mounts.map(({ at }) => at));
  function list(folder: string): ReturnType<Tree['list']> {
    const index = mounts.findLastIndex(({ at }) => contains(at, folder));
    const { at, tree } = mounts[index] as (typeof mounts)[number];
    const entries = Array.from(tree.list(at ? folder.slice(at.length + 1) : folder), ([name, { kind, id }]) => {
      const isFolder = kind === 'folder' || points.has(joinPath(folder, name));
      return [name, isFolder ? FOLDER : { kind, id: prefixOf(index) + id }] as const;
    });
    return listings.set(folder, new Map(entries)).get(folder) ?? new Map();
  }
  return {
    list: (folder) => listings.get(folder) ?? list(folder),
    linkTarget: async (id) => (await mounts[mountOf(id)]?.tree.linkTarget(inner(id))) ?? '',
    prefetch: (ids) => each(ids, (tree, own) => tree.prefetch?.(own)),
    read: (ids, visit) =>
      each(ids, (tree, own, prefix) => tree.read(own, (blob) => visit({ ...blob, id: prefix + blob.id }))),
  };
}

function prefixOf(mount: number): string {
  return mount === 0 ? '' : `${mount}:`;
}

export function mountOf(id: string): number {
  return Number(/^(\d+):/.exec(id)?.[1] ?? 0);
}
