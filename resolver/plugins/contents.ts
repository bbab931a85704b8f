// A whole plugin as one entry of a set: its folder, with the manifest that makes Claude Code load it from there.

import type { Context } from '../../support/context.ts';
import { SkillmountError } from '../../support/error.ts';
import { byName } from '../../support/text.ts';
import type { Pin, PinPlugin } from '../project/project.ts';
import type { ProjectLocation } from '../repository.ts';
import { type Built, buildSkills, filesOf, type Order } from '../skills/build.ts';
import { candidateAt, isSkill, loadCandidates } from '../skills/discover.ts';
import { follow } from '../skills/files.ts';
import { normalizeName } from '../skills/name.ts';
import { type SkillTree, withFile, without } from '../skills/steps.ts';
import { type OpenSource, resolutionAt } from '../source/open.ts';
import { listHint } from '../source/shorthand.ts';
import { joinPath, type Tree } from '../source/tree.ts';
import { manifestOf, skillsOf } from './definition.ts';
import { withPluginFolder } from './locate.ts';
import { PLUGIN_MANIFEST, type PluginEntry, readJsonFiles, readPlugins } from './marketplace.ts';

/** Its `folder` is where the plugin is listed, and its `contents` can be read only while its source is open. */
export interface PluginOrder extends Order {
  contents: SkillTree;
  plugin: PinPlugin;
}

/**
 * Gives `action` the order for a plugin that is listed under the path that the source was opened with. If its entry
 * leads to another source, `pinned` says which version of that to open. The default is the entry's own.
 */
export async function withPlugin<T>(
  context: Context,
  location: ProjectLocation,
  opened: OpenSource,
  wanted: { name: string; pinned?: PinPlugin },
  action: (order: PluginOrder) => Promise<T>,
): Promise<T> {
  const { root, entries } = await listPlugins(opened);
  const entry = entries.find(({ name }) => name === normalizeName(wanted.name));
  if (!entry) throw noSuchPlugin(context, opened, wanted.name, entries);
  const { name } = entry;
  return withPluginFolder(context, location, { opened, entry, pinned: wanted.pinned }, async (holder, folder) => {
    const { tree, source } = holder;
    const [own] = await readJsonFiles(tree, [joinPath(folder, PLUGIN_MANIFEST)]);
    const manifest = manifestOf(entry, own);
    const { loaded, foreign } = await skillsOf(tree, folder, entry, manifest);
    let contents = without({ tree, files: await filesOf(context, tree, { name, folder }) }, foreign);
    // One round trip brings all that is read from here on.
    await tree.prefetch?.(contents.files.map(({ id }) => id));
    if (manifest !== own)
      contents = withFile(contents, PLUGIN_MANIFEST, Buffer.from(`${JSON.stringify(manifest, null, 2)}\n`));
    const origin = holder === opened ? {} : { source, ...resolutionAt(holder, folder, contents.files) };
    const plugin = { ...origin, skills: await nameSkills(tree, name, loaded) };
    return action({ name, folder: root, contents, plugin });
  });
}

/** Builds a pinned plugin again, from its source opened as the pin says. */
export function buildPlugin(
  context: Context,
  location: ProjectLocation,
  opened: OpenSource,
  pin: Pin,
): Promise<Built<Pin & Order>[]> {
  return withPlugin(context, location, { ...opened, path: pin.path }, { name: pin.name, pinned: pin.plugin }, (order) =>
    buildSkills(context, opened, [{ ...pin, ...order }]),
  );
}

/** The plugins that are listed under the path that the source was opened with. */
export async function listPlugins({ tree, path = '.' }: OpenSource): Promise<{ root: string; entries: PluginEntry[] }> {
  const found = await follow(tree, path);
  return { root: found?.path ?? '', entries: found ? await readPlugins(tree, found.path) : [] };
}

/** The names that other agents get the plugin's skills under, with their folders within it. */
async function nameSkills(tree: Tree, plugin: string, loaded: Map<string, string>): Promise<Record<string, string>> {
  const candidates = [];
  for (const [path, folder] of loaded) {
    const candidate = await candidateAt(tree, folder, plugin);
    if (candidate) candidates.push({ ...candidate, folder: path });
  }
  const skills = (await loadCandidates(tree, candidates)).filter(isSkill).sort(byName);
  return Object.fromEntries(skills.map(({ name, folder }) => [name, folder]));
}

function noSuchPlugin({ env }: Context, { source, path }: OpenSource, written: string, entries: PluginEntry[]) {
  return new SkillmountError(
    'not-found',
    `${source} has no plugin ${written}${path ? ` under ${path}` : ''}`,
    entries.length > 0
      ? listHint(env, source, written, entries)
      : 'plugins are listed in a folder called .claude-plugin; if that is not at the root, pass its parent as --path',
  );
}
