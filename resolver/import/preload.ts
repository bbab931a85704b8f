import { listSkillFiles } from '../skills/files.ts';
import { readHead, type Tree } from '../source/tree.ts';

const MOST_BYTES = 128 * 1024 * 1024;

/**
 * The same tree, with the files of these skills fetched in one round trip, and held in memory as far as they fit.
 * An import goes skill by skill, and would otherwise start git three times for each.
 */
export async function preloaded(tree: Tree, skills: readonly { folder: string; name: string }[]): Promise<Tree> {
  const ids = new Set<string>();
  for (const { folder, name } of skills) {
    // A skill that is past a limit is refused in its own turn, and must not take the others with it.
    const listed = await listSkillFiles(tree, folder, name).catch(() => undefined);
    for (const { id } of listed?.files ?? []) ids.add(id);
  }
  const held = new Map<string, Buffer>();
  let bytes = 0;
  await tree.read([...ids], async ({ id, size, content }) => {
    bytes += size;
    if (bytes <= MOST_BYTES) held.set(id, await readHead(content));
  });
  return {
    ...tree,
    async read(wanted, visit) {
      if (!wanted.every((id) => held.has(id))) return tree.read(wanted, visit);
      for (const id of wanted) {
        const content = held.get(id) as Buffer;
        await visit({ id, size: content.length, content: [content] });
      }
    },
  };
}
