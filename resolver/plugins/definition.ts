// What a plugin is made of, once a marketplace's entry and the plugin's own manifest are put together.
// Digests in users' locks cover the result, so what these functions give must never change.
import { posix } from 'node:path';
import { follow } from '../skills/files.ts';
import { joinPath, type Tree } from '../source/tree.ts';
import { innerPath, type Json, listOf, objectOf, type PluginEntry } from './marketplace.ts';

const PARTS = ['skills', 'commands', 'agents', 'hooks', 'mcpServers', 'lspServers', 'outputStyles', 'monitors'];
const DETAILS = ['name', 'description', 'version', 'author', 'license', 'userConfig', 'dependencies'];

/** The manifest that Claude Code must find in the plugin's folder. It is `own` itself if the entry adds nothing. */
export function manifestOf({ fields }: PluginEntry, own: Json | undefined): Json {
  const pick = (keys: string[]) => Object.fromEntries(Object.entries(fields).filter(([key]) => keys.includes(key)));
  const parts = pick(PARTS);
  if (own && Object.keys(parts).length === 0) return own;
  if (!own || fields.strict === false) return { ...pick(DETAILS), ...parts };
  const merged = Object.entries(parts).map(([key, value]) => [key, merge(own[key], value, key)]);
  return { ...own, ...Object.fromEntries(merged) };
}

function merge(own: unknown, added: unknown, key: string): unknown {
  if (own === undefined) return added;
  // Commands may be a map by name, and a list cannot hold such a map.
  if (key === 'commands' && own === objectOf(own)) return { ...objectOf(own), ...objectOf(added) };
  return [...new Set([...listOf(own), ...listOf(added)])];
}

interface PluginSkills {
  /** The real folder of each skill that Claude Code loads, by its path within the plugin. */
  loaded: Map<string, string>;
  /** The skills under `skills/` that belong to other plugins of the marketplace. */
  foreign: string[];
}

/** Listed skills add to those under `skills/`. For an entry at the marketplace's root, they take their place. */
export async function skillsOf(tree: Tree, folder: string, entry: PluginEntry, manifest: Json): Promise<PluginSkills> {
  const scan = async (paths: unknown) => {
    const found = new Map<string, string>();
    /** Takes the folder at `path` if it is a skill. Otherwise gives the names in it, which may be skills. */
    const consider = async (path: string) => {
      const real = await follow(tree, joinPath(folder, path));
      if (real?.entry.kind !== 'folder') return [];
      if (!tree.list(real.path).has('SKILL.md')) return [...tree.list(real.path).keys()];
      found.set(path, real.path);
      return [];
    };
    for (const path of listOf(paths).flatMap((written) => innerPath(written) ?? [])) {
      for (const child of await consider(path)) await consider(posix.join(path, child));
    }
    return found;
  };
  const [usual, listed] = [await scan('skills'), await scan(manifest.skills)];
  if (entry.atRoot && (await scan(entry.fields.skills)).size > 0)
    return { loaded: listed, foreign: [...usual.keys()].filter((path) => !listed.has(path)) };
  const loaded = new Map([...usual, ...listed]);
  // A plugin that holds no skill may have a SKILL.md at its own root.
  return { loaded: loaded.size === 0 && tree.list(folder).has('SKILL.md') ? await scan('.') : loaded, foreign: [] };
}
