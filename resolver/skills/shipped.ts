// A repository holds more folders with a SKILL.md than its author ships, and may hold one skill once for each agent.

import { posix } from 'node:path';
import { agentFolder } from '../agents.ts';
import type { LocalPlugin } from '../plugins/local.ts';
import { contains, readHeads, type Tree } from '../source/tree.ts';
import type { Candidate, Skill } from './discover.ts';

/** Why `--all` leaves a skill out. It can still be named. */
export type Unshipped = 'internal' | 'fixture' | 'unlisted';

/** Folders of test data. Directly under `skills/` or `plugins/`, a folder called `test` is a category of real skills. */
const FIXTURES =
  /(^|\/)(_*fixtures?_*|__tests__|test[-_]?(data|fixtures)|node_modules|(?<!(skills|plugins)\/)(tests?|e2e|evals?))(\/|$)/;
/** An agent's own skills folder, such as `.claude/skills`, with the agent's part captured. */
const AGENT_FOLDER = /(?:^|\/)(\.[\w-]+)\/skills\//;
/** The folders that agents read beside `.agents`, where the folder's name does not follow from the agent's id. */
const OWN_FOLDERS: Record<string, string> = { antigravity: '.agent', droid: '.factory', kilo: '.kilocode' };

/** Gives a function that says why a skill under `scope` is not shipped, if it is not. */
export async function judgeShipping(
  tree: Tree,
  scope: string,
  skills: readonly Skill[],
  plugins: readonly LocalPlugin[],
): Promise<(skill: Candidate & Partial<Skill>) => Unshipped | undefined> {
  const listed = new Set(plugins.flatMap((plugin) => [...plugin.skills]));
  const listedNames = new Set(skills.filter(({ folder }) => listed.has(folder)).map(({ name }) => name));
  const listing = plugins.filter((plugin) => plugin.listsSkills && plugin.skills.size > 0);
  // A manifest often lags behind the skills, so one that the README presents is shipped all the same.
  const presented = listing.length > 0 ? await namesInReadme(tree, scope) : undefined;
  return ({ folder, name = '', internal }) => {
    if (folder === scope) return undefined;
    if (internal) return 'internal';
    if (listed.has(folder)) return undefined;
    const path = posix.relative(`/${scope}`, `/${folder}`);
    if (FIXTURES.test(posix.dirname(path))) return 'fixture';
    // Beside a plugin, an agent's folder holds either a build of the plugin's skills or the authors' own tools.
    if (AGENT_FOLDER.test(path)) return listed.size > 0 && !listedNames.has(name) ? 'unlisted' : undefined;
    if (presented?.has(name)) return undefined;
    return listing.some((plugin) => contains(plugin.folder, folder)) ? 'unlisted' : undefined;
  };
}

/** The id of a folder's README, if it has one. */
export function readmeOf(tree: Tree, folder: string): string[] {
  const [, file] = [...tree.list(folder)].find(([name]) => /^readme\.md$/i.test(name)) ?? [];
  return file?.kind === 'file' ? [file.id] : [];
}

/** The words that the README sets off: as code, in bold, as a link's text, as a heading or as a table's cell. */
async function namesInReadme(tree: Tree, scope: string): Promise<Set<string>> {
  const [bytes] = (await readHeads(tree, readmeOf(tree, scope), 1 << 20)).values();
  const words = String(bytes ?? '').matchAll(/(?:[`*[]|[#|] )\/?([\w.-]+)(?=[`*\]]| +\||\r?$)/gm);
  return new Set(Array.from(words, ([, word = '']) => word));
}

/**
 * Where skills of one name are builds for several agents, gives those that suit `agents` best, and otherwise all.
 * One set serves every agent of a project, so a project with several gets the build for none in particular.
 */
export function buildsFor(agents: readonly string[], rivals: readonly Skill[]): readonly Skill[] {
  const builds = rivals.filter(({ borrowed }) => !borrowed);
  const madeFor = ({ folder }: Skill) => AGENT_FOLDER.exec(folder)?.[1];
  if (new Set(builds.flatMap((skill) => madeFor(skill) ?? [])).size < 2) return rivals;
  const own = agents.flatMap((id) => [OWN_FOLDERS[id] ?? `.${id.split('-')[0]}`, agentFolder(id).split('/')[0]]);
  const order = agents.length > 1 ? [undefined, ...own, '.agents'] : [...own, undefined, '.agents'];
  const choices = order.map((wanted) => builds.filter((skill) => madeFor(skill) === wanted));
  return choices.find((found) => found.length > 0) ?? builds;
}
