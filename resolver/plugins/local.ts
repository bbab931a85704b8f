import { hasCode } from '../../support/error.ts';
import { joinPath, type Tree } from '../source/tree.ts';
import { manifestOf, skillsOf } from './definition.ts';
import { PLUGIN_MANIFEST, readJsonFiles, readPlugins } from './marketplace.ts';

/** A plugin whose files are in the source that lists it. */
export interface LocalPlugin {
  name: string;
  folder: string;
  /** The real folders of its skills. */
  skills: Set<string>;
  /** A manifest names its skills, so any other skill in its folder was left out on purpose. */
  listsSkills: boolean;
}

/** A broken marketplace or manifest must not keep `add` from the source's skills, so the source then has no plugins. */
export async function readLocalPlugins(tree: Tree, root: string): Promise<LocalPlugin[]> {
  try {
    const entries = (await readPlugins(tree, root)).flatMap(({ folder, ...entry }) =>
      folder === undefined ? [] : { ...entry, folder },
    );
    const files = entries.map(({ folder }) => joinPath(folder, PLUGIN_MANIFEST));
    const manifests = await readJsonFiles(tree, files);
    const plugins: LocalPlugin[] = [];
    for (const [at, entry] of entries.entries()) {
      const { name, folder } = entry;
      const manifest = manifestOf(entry, manifests[at]);
      const { loaded } = await skillsOf(tree, folder, entry, manifest);
      plugins.push({ name, folder, skills: new Set(loaded.values()), listsSkills: 'skills' in manifest });
    }
    return plugins;
  } catch (error) {
    if (hasCode(error, 'invalid-skill')) return [];
    throw error;
  }
}
