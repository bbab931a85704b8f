// A skill is pinned as one folder, but its text may count on things around that folder.

import { join, posix } from 'node:path';
import { cacheOf, pathOf } from '../../cache/layout.ts';
import type { Context } from '../../support/context.ts';
import { readIfExists } from '../../support/files.ts';
import { pause } from '../../support/pause.ts';
import { count, groupBy, shellCommand } from '../../support/text.ts';
import type { LocalPlugin } from '../plugins/local.ts';
import { ownName, type Pin, sameSource } from '../project/project.ts';
import { contains, joinPath, type Tree } from '../source/tree.ts';
import type { Candidate } from './discover.ts';
import { follow } from './files.ts';
import type { Survey } from './select.ts';

/** Something that a skill lacks, and the flags of `add` that bring it, if any do. */
interface Need {
  what: string;
  flags?: string[];
}

/** The source's skills and pins by their folders, and the names of the skills that the project lacks. */
interface Around {
  skills: Map<string, Candidate>;
  pinned: Map<string, Pin>;
  absent: Set<string>;
}

/** A relative path of at least two parts, which may start with a variable that stands for the skill's folder. */
const PATH = /(?<![\w./:@~}-])(?:\$?\{(?:CLAUDE_SKILL_DIR|baseDir)\}\/)?([\w.-]+(?:\/[\w.-]+)+)/g;
/** The ways to name a skill: `/name`, "the name skill", and "skill `name`". */
const MENTION =
  /(?<![\w./*>}~-])\/([\w-]+)(?![\w/-]|\.\w)|(?<![\w-])([\w-]+)[`*"']* skill\b|\bskill:? [`*"']+([\w-]+)/gi;

/** Warns of what the `added` skills need and lack. `pins` is all that the project pins now. */
export async function warnOfNeeds(context: Context, found: Survey, added: Pin[], pins: Pin[]): Promise<void> {
  const { opened } = found;
  const cache = cacheOf(context.home);
  const around = indexSkills(found, pins);
  const plugins = new Map(found.plugins.toReversed().flatMap((one) => [...one.skills].map((folder) => [folder, one])));
  const wholes = new Set(pins.flatMap(({ name, plugin }) => (plugin ? name : [])));
  const lines: (Need & { name: string })[] = [];
  for (const pin of added) {
    await pause(context.signal);
    const text = String(readIfExists(join(pathOf(cache, 'skills', pin.digest), 'SKILL.md')) ?? '');
    const folder = pin.path === '.' ? '' : pin.path;
    const plugin = plugins.get(folder);
    // The project has the whole plugin too, which another warning points out.
    if (plugin && wholes.has(plugin.name)) continue;
    const needs = [
      ...pluginNeeds(found, pin, plugin, text),
      ...(await pathNeeds(opened.tree, around, folder, plugin, text)),
      ...namedNeeds(around, text),
    ];
    // The whole plugin brings the rest too.
    const whole = needs.filter(({ flags }) => flags?.[0] === '--plugin').slice(0, 1);
    lines.push(...(whole.length > 0 ? whole : needs).map((need) => ({ ...need, name: pin.name })));
  }

  const where = [...(opened.path ? ['--path', opened.path] : []), ...(opened.ref ? ['--ref', opened.ref] : [])];
  for (const group of groupBy(lines, ({ flags = [] }) => (flags[0] === '--skill' ? flags[0] : flags.join())).values()) {
    const flags = [...new Set(group.flatMap((need) => need.flags ?? []))];
    const all = [...new Set(group.map(({ name, what }) => `${name} ${what}`))];
    const shown = all.length > 6 ? [...all.slice(0, 5), `and ${count(all.length - 5, 'more reference')}`] : all;
    const mend =
      flags.length > 0
        ? `to bring what is missing, run: ${shellCommand(['skillmount', 'add', opened.source, ...where, ...flags])}`
        : 'a pin holds only its own folder; skillmount patch can add a file to it';
    context.warn('source', `${shown.join(', ')}; ${mend}`);
  }
}

function indexSkills({ opened, candidates }: Survey, pins: Pin[]): Around {
  const pinned = new Map(pins.filter((pin) => !pin.plugin && sameSource(pin, opened)).map((pin) => [pin.path, pin]));
  const present = new Set(pins.flatMap((pin) => [ownName(pin), ...Object.keys(pin.plugin?.skills ?? {})]));
  const absent = candidates.filter(
    ({ folder, folderName }) => !present.has(folderName) && ![...routeTo(folder), '.'].some((path) => pinned.has(path)),
  );
  return {
    pinned,
    skills: new Map(candidates.map((candidate) => [candidate.folder, candidate])),
    absent: new Set(absent.map(({ folderName }) => folderName)),
  };
}

/** The folders on the way from the source's root to a path, and then the path. */
function routeTo(path: string): string[] {
  return path.split('/').map((_, at, parts) => parts.slice(0, at + 1).join('/'));
}

/** What only works while Claude Code has loaded the skill as part of its plugin. */
function pluginNeeds({ opened }: Survey, pin: Pin, plugin: LocalPlugin | undefined, text: string): Need[] {
  const flags = plugin && ['--plugin', plugin.name];
  const [variable] = /\$(?:CLAUDE_PLUGIN_ROOT|\{CLAUDE_PLUGIN_ROOT\})\/[\w./-]*/.exec(text) ?? [];
  if (variable) return [{ what: `uses ${variable}`, flags }];
  if (!plugin) return [];
  const call = text.match(/(?<![\w.-])[\w.-]+:[a-z][\w-]*/g)?.find((word) => word.startsWith(`${plugin.name}:`));
  if (call) return [{ what: `calls ${call}`, flags }];
  const agents = [...opened.tree.list(joinPath(plugin.folder, 'agents')).keys()].flatMap(
    (file) => /^(.+)\.md$/.exec(file)?.[1] ?? [],
  );
  const agent = agents.find((name) => name !== pin.name && [`\`${name}\``, `"${name}"`].some((s) => text.includes(s)));
  return agent ? [{ what: `calls the agent ${agent}`, flags }] : [];
}

/** The paths in the text that lead to something in the source, and to nothing in the set. */
async function pathNeeds(
  tree: Tree,
  around: Around,
  folder: string,
  plugin: LocalPlugin | undefined,
  text: string,
): Promise<Need[]> {
  const needs: Need[] = [];
  // The pattern is slow, and most lines of a skill hold no slash.
  const lines = text.split('\n').filter((line) => line.includes('/'));
  for (const path of new Set(
    Array.from(lines.join('\n').matchAll(PATH), ([, found = '']) => found.replace(/(?<=\w)\.+$/, '')),
  )) {
    // Such a path, as `.github/workflows/ci.yml`, means a file of the user's project.
    if (/^\.\w/.test(path)) continue;
    const beside = await follow(tree, joinPath(folder, path));
    const target = beside ?? (await follow(tree, joinPath(plugin?.folder ?? '', path)));
    if (!target || contains(folder, target.path) || contains(target.path, folder)) continue;
    if (!beside && target.entry.kind === 'folder') continue;
    const [holder] = routeTo(target.path).flatMap((one) => around.skills.get(one) ?? []);
    const pinned = holder && around.pinned.get(holder.folder);
    const isSibling = holder && posix.dirname(holder.folder) === posix.dirname(folder);
    if (pinned && (!beside || (isSibling && pinned.name === holder.folderName))) continue;
    const inPlugin = plugin && contains(plugin.folder, target.path) ? ['--plugin', plugin.name] : undefined;
    needs.push({
      what: `refers to ${path}${pinned ? ` (placed as ${pinned.name})` : ''}`,
      flags: isSibling && !pinned ? ['--skill', holder.folderName] : inPlugin,
    });
  }
  return needs;
}

/** The source's other skills that the text names, and the project does not pin. */
function namedNeeds({ absent }: Around, text: string): Need[] {
  if (absent.size === 0) return [];
  const mentioned = new Set(Array.from(text.matchAll(MENTION), ([, ...names]) => names.find(Boolean) ?? ''));
  return [...mentioned]
    .filter((name) => absent.has(name))
    .map((name) => ({ what: `names the skill ${name}`, flags: ['--skill', name] }));
}
