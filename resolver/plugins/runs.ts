// What Claude Code starts on a plugin's behalf, with the user's rights.
import { posix } from 'node:path';
import { shellCommand } from '../../support/text.ts';
import { readFile, type SkillTree } from '../skills/steps.ts';
import { innerPath, type Json, listOf, objectOf, PLUGIN_MANIFEST, parseJson, textOf } from './marketplace.ts';

export interface PluginRun {
  kind: 'hook' | 'mcp' | 'lsp' | 'monitor' | 'program';
  /** A hook's event, or the name of a server, a monitor or a program on the agent's PATH. */
  name: string;
  /** A command line, a URL or a prompt. */
  runs: string;
}

export async function findRuns(plugin: SkillTree): Promise<PluginRun[]> {
  const read = async (path: string) => {
    const bytes = await readFile(plugin, path);
    return bytes && parseJson(bytes, path);
  };
  const manifest = objectOf(await read(PLUGIN_MANIFEST));
  /** `declared` holds definitions, or paths of files that do. The `usual` file is read even if it is not declared. */
  const definitions = async (declared: unknown, usual: string, wrapper: string) => {
    const found: unknown[] = [];
    for (const item of new Set([usual, ...listOf(declared)].map((one) => innerPath(one) ?? one))) {
      // A bundle is an archive, so all that can be shown is its address.
      if (/\.(mcpb|dxt)$/.test(textOf(item))) found.push({ bundle: { url: item } });
      else found.push(typeof item === 'string' ? await read(item) : item);
    }
    return found.flatMap((value) => listOf(objectOf(value)[wrapper] ?? value)).map(objectOf);
  };

  const runs: PluginRun[] = [];
  for (const [name, groups] of (await definitions(manifest.hooks, 'hooks/hooks.json', 'hooks')).flatMap(Object.entries))
    for (const hook of listOf(groups).flatMap((group) => listOf(objectOf(group).hooks)))
      runs.push({ kind: 'hook', name, runs: describe(objectOf(hook)) });
  for (const kind of ['mcp', 'lsp'] as const) {
    const servers = await definitions(manifest[`${kind}Servers`], `.${kind}.json`, `${kind}Servers`);
    for (const [name, server] of servers.flatMap(Object.entries))
      if (server === objectOf(server)) runs.push({ kind, name, runs: describe(server) });
  }
  const monitors = manifest.monitors ?? objectOf(manifest.experimental).monitors;
  for (const monitor of await definitions(monitors, 'monitors/monitors.json', 'monitors'))
    runs.push({ kind: 'monitor', name: textOf(monitor.name), runs: describe(monitor) });
  for (const { path } of plugin.files.filter((file) => posix.dirname(file.path) === 'bin' && file.executable))
    runs.push({ kind: 'program', name: posix.basename(path), runs: path });
  return [...new Map(runs.map((run) => [describeRun(run), run])).values()];
}

export function describeRun({ kind, name, runs }: PluginRun): string {
  const titles = { hook: 'hook', mcp: 'MCP server', lsp: 'language server', monitor: 'monitor', program: 'program' };
  return `${titles[kind]} ${name}: ${runs}`;
}

/** A definition of a kind that is not known here is shown whole. */
function describe(definition: Json): string {
  const { command, args, env, url, prompt, headersHelper } = definition;
  const variables = Object.entries(objectOf(env)).map(([name, value]) => `${name}=${textOf(value)}`);
  const line = command
    ? [...variables, textOf(command), shellCommand(listOf(args).map(textOf))]
    : [textOf(url ?? prompt), headersHelper ? `with headers from ${textOf(headersHelper)}` : ''];
  return line.filter(Boolean).join(' ') || JSON.stringify(definition);
}
