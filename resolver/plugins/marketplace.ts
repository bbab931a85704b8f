// Claude Code's two formats: a marketplace, which lists plugins, and a plugin's own manifest.
import { posix } from 'node:path';
import { type ParseError, parse } from 'jsonc-parser';
import { SkillmountError } from '../../support/error.ts';
import { checkLimit, LIMITS } from '../../support/limits.ts';
import { decode } from '../../support/text.ts';
import { follow } from '../skills/files.ts';
import { normalizeName } from '../skills/name.ts';
import { joinPath, readHeads, type Tree } from '../source/tree.ts';

export const PLUGIN_FOLDER = '.claude-plugin';
export const PLUGIN_MANIFEST = `${PLUGIN_FOLDER}/plugin.json`;
const MARKETPLACE = `${PLUGIN_FOLDER}/marketplace.json`;

export type Json = Record<string, unknown>;

/** A plugin as a source lists it. */
export interface PluginEntry {
  name: string;
  description: string;
  /** Its real folder, if it is in this source. The root is the empty path. */
  folder?: string;
  /** Its folder is the marketplace's own, which other plugins may share. */
  atRoot: boolean;
  /** The marketplace's entry. Empty for a plugin that no marketplace lists. */
  fields: Json;
}

/** The plugins of the marketplace in `root`, and the plugin that `root` itself is. */
export async function readPlugins(tree: Tree, root: string): Promise<PluginEntry[]> {
  const [marketplace, own] = await readJsonFiles(tree, [joinPath(root, MARKETPLACE), joinPath(root, PLUGIN_MANIFEST)]);
  const { pluginRoot } = objectOf(marketplace?.metadata);
  const entries: PluginEntry[] = [];
  for (const fields of listOf(marketplace?.plugins).map(objectOf)) {
    const folder = typeof fields.source === 'string' ? await locate(tree, root, fields.source, pluginRoot) : undefined;
    entries.push({ ...titleOf(fields), folder, atRoot: folder === root, fields });
  }
  if (own && !entries.some(({ atRoot, name }) => atRoot || name === titleOf(own).name))
    entries.push({ ...titleOf(own), folder: root, atRoot: false, fields: {} });
  return entries.filter(({ name }) => name);
}

/** `pluginRoot` is for bare names. Older marketplaces also count on it for `./name`, so both places are tried. */
async function locate(tree: Tree, root: string, source: string, pluginRoot: unknown): Promise<string | undefined> {
  const places = [source, ...(typeof pluginRoot === 'string' ? [posix.join(pluginRoot, source)] : [])];
  for (const place of source.startsWith('.') ? places : places.reverse()) {
    const path = innerPath(place);
    const found = path === undefined ? undefined : await follow(tree, joinPath(root, path));
    if (found?.entry.kind === 'folder') return found.path;
  }
  return undefined;
}

function titleOf({ name, description }: Json): Pick<PluginEntry, 'name' | 'description'> {
  return { name: normalizeName(textOf(name)), description: textOf(description) };
}

/** A path from a manifest in its shortest form, `.` for the folder itself. Nothing if it leaves the folder. */
export function innerPath(written: unknown): string | undefined {
  if (typeof written !== 'string') return undefined;
  const path = posix.normalize(`${written || '.'}/`).slice(0, -1);
  return /^($|\/|\.\.($|\/))|[\p{Cc}\\]/u.test(path) ? undefined : path;
}

/** Reads these files in one round trip. A file that is missing gives nothing. */
export async function readJsonFiles(tree: Tree, paths: readonly string[]): Promise<(Json | undefined)[]> {
  const ids: (string | undefined)[] = [];
  for (const path of paths) {
    const entry = (await follow(tree, path))?.entry;
    ids.push(entry?.kind === 'file' || entry?.kind === 'executable' ? entry.id : undefined);
  }
  const present = ids.flatMap((id) => id ?? []);
  const heads = present.length > 0 ? await readHeads(tree, present, LIMITS.projectFileBytes.max + 1) : undefined;
  return paths.map((path, at) => {
    const bytes = heads?.get(ids[at] ?? '');
    return bytes && objectOf(parseJson(bytes, path));
  });
}

export function parseJson(bytes: Buffer, file: string): unknown {
  checkLimit('projectFileBytes', bytes.length, file);
  const errors: ParseError[] = [];
  try {
    const value = parse(decode(bytes), errors, { allowTrailingComma: true });
    if (errors.length === 0) return value;
  } catch (error) {
    // The parser is recursive, so very deep nesting overflows the stack.
    if (!(error instanceof RangeError)) throw error;
  }
  throw new SkillmountError(
    'invalid-skill',
    `${file} is not valid JSON`,
    'mend it in the source, or pin an older --ref',
  );
}

export function objectOf(value: unknown): Json {
  return typeof value === 'object' && value !== null && !Array.isArray(value) ? (value as Json) : {};
}

/** Most keys take one value or a list of them. */
export function listOf(value: unknown): unknown[] {
  return [value ?? []].flat();
}

export function textOf(value: unknown): string {
  return typeof value === 'string' ? value : '';
}
