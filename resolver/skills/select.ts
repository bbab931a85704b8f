// Which of a source's skills a request means.

import { posix } from 'node:path';
import type { Context } from '../../support/context.ts';
import { SkillmountError } from '../../support/error.ts';
import { pause } from '../../support/pause.ts';
import { byName, count, groupBy, shellQuote } from '../../support/text.ts';
import { DEFAULT_AGENTS } from '../agents.ts';
import { listPlugins } from '../plugins/contents.ts';
import { type LocalPlugin, readLocalPlugins } from '../plugins/local.ts';
import { PLUGIN_FOLDER } from '../plugins/marketplace.ts';
import { describeSubmodules } from '../source/git/submodules.ts';
import type { OpenSource } from '../source/open.ts';
import { listHint } from '../source/shorthand.ts';
import { joinPath } from '../source/tree.ts';
import { hashSkill } from './build.ts';
import { type Candidate, findCandidates, isSkill, loadCandidates, type Skill, type Unloadable } from './discover.ts';
import { follow, listSkillFiles } from './files.ts';
import { normalizeName } from './name.ts';
import { buildsFor, judgeShipping, readmeOf, type Unshipped } from './shipped.ts';

/** What was found in one part of a source. */
export interface Survey {
  opened: OpenSource;
  skills: Skill[];
  unloadable: Unloadable[];
  submodules: string[];
  /** Every folder that looks like a skill, whether it was read or not. */
  candidates: Candidate[];
  plugins: LocalPlugin[];
  agents: readonly string[];
  whyUnshipped(skill: Skill | Unloadable): Unshipped | undefined;
}

export interface SurveyOptions {
  /** The skills that will be built. Reading stops once they are found. Empty while the user has yet to choose. */
  names?: readonly string[];
  /** Every skill will be built. */
  eager?: boolean;
  /** The project's agents, which decide between builds of one skill. */
  agents?: readonly string[];
}

/** Below this many candidates all are read, so that a second skill with a wanted name is noticed wherever it is. */
const FEW = 64;

/** Finds the skills under the path that the source was opened with. */
export async function survey(opened: OpenSource, options: SurveyOptions = {}): Promise<Survey> {
  const { names, eager, agents = DEFAULT_AGENTS } = options;
  const { tree, path = '.' } = opened;
  const scope = await follow(tree, path);
  if (scope?.entry.kind !== 'folder') {
    const nothing = { skills: [], unloadable: [], candidates: [], plugins: [], whyUnshipped: () => undefined };
    return { ...nothing, opened, agents, submodules: await submoduleOn(opened, path) };
  }
  const { candidates, submodules, pluginFolders } = await findCandidates(tree, scope.path, opened.rootName);

  const wanted = new Set(names?.map(normalizeName));
  const likely = wanted.size > 0 && candidates.length > FEW ? likelyFor(wanted, candidates) : candidates;
  // All that will probably be read or built comes in the same round trip as the frontmatter.
  const hasPlugins = tree.list(scope.path).has(PLUGIN_FOLDER);
  const readme = readmeOf(tree, scope.path);
  const favourites = [...wanted].flatMap((name) => candidates.find(({ folderName }) => folderName === name) ?? []);
  await tree.prefetch?.([
    ...likely.flatMap(({ id }) => id ?? []),
    ...(hasPlugins ? [...pluginFolders.flatMap((folder) => blobsBelow(opened, folder)), ...readme] : []),
    ...(eager || (names && candidates.length === 1) ? candidates : favourites).flatMap(({ folder }) =>
      blobsBelow(opened, folder),
    ),
  ]);

  let loaded = await loadCandidates(tree, likely);
  const found = new Set(loaded.filter(isSkill).map(({ name }) => name));
  if (likely !== candidates && [...wanted].some((name) => !found.has(name)))
    loaded = await loadCandidates(tree, candidates);
  const skills = loaded.filter(isSkill);
  const unloadable = loaded.filter((one) => 'error' in one);
  const plugins = await readLocalPlugins(tree, scope.path);
  const whyUnshipped = await judgeShipping(tree, scope.path, skills, plugins);
  return { opened, skills, unloadable, submodules, candidates, plugins, agents, whyUnshipped };
}

/** What `--all` takes: each skill that the author ships, once for each name. */
export async function selectAll(context: Context, found: Survey): Promise<Skill[]> {
  const [only, ...others] = [...found.unloadable, ...found.skills];
  if (only && others.length === 0 && !isSkill(only)) throw only.error;
  for (const broken of found.unloadable) {
    if (!found.whyUnshipped(broken)) context.warn('skipped', `skipped: ${broken.error.message}`);
  }
  const notes = await describeSubmodules(found.opened.tree, found.submodules);
  if (found.skills.length === 0) {
    const { entries } = await listPlugins(found.opened);
    if (entries.length > 0) notes.push('it has plugins: --list shows them, and --plugin <name> pins one');
    const place = found.opened.path ? ` under ${found.opened.path}` : '';
    throw new SkillmountError(
      'not-found',
      `${found.opened.source} has no skills${place}`,
      notes.join('\n') || 'a skill is a folder with a SKILL.md; check the source, its ref and the path',
    );
  }
  const [first, ...more] = notes;
  const rest = more.length > 0 ? ` (the source has ${count(more.length, 'more submodule')})` : '';
  if (first) context.warn('skipped', first + rest);
  await pause();
  const winners: Skill[] = [];
  for (const rivals of groupBy(found.skills.filter(isShipped(found)), ({ name }) => name).values()) {
    winners.push(await settle(context, found, rivals));
    await pause();
  }
  return winners.sort(byName);
}

export function isShipped(found: Survey): (skill: Skill) => boolean {
  const outermost = isOutermost(found);
  return (skill) => outermost(skill) && !found.whyUnshipped(skill);
}

/** Whether a skill is not part of another. A skill at the root does not count as holding the others. */
export function isOutermost({ skills }: Survey): (skill: Skill) => boolean {
  const folders = new Set(skills.map(({ folder }) => folder));
  return ({ folder }) => {
    let parent = posix.dirname(folder);
    while (parent !== '.' && !folders.has(parent)) parent = posix.dirname(parent);
    return parent === '.';
  };
}

/** The skills with this name, in either spelling, else those in a folder of this name. */
export function skillsCalled({ skills }: Survey, written: string): Skill[] {
  const wanted = normalizeName(written);
  const named = skills.filter(({ name }) => name === wanted);
  return named.length > 0 ? named : skills.filter(({ folderName }) => folderName === wanted);
}

/** The one skill that a name means. One at `pinnedPath` goes first. */
export async function findNamed(
  context: Context,
  found: Survey,
  written: string,
  pinnedPath?: string,
): Promise<Skill | undefined> {
  const rivals = skillsCalled(found, written);
  const [first, ...others] = rivals;
  if (!first) return undefined;
  return rivals.find(({ folder }) => (folder || '.') === pinnedPath) ?? settle(context, found, [first, ...others]);
}

export async function selectNamed(context: Context, found: Survey, written: string): Promise<Skill> {
  const skill = await findNamed(context, found, written);
  if (skill) return skill;
  const broken = found.unloadable.find(({ folderName }) => folderName === normalizeName(written));
  if (broken) throw broken.error;
  const { source, tree, path } = found.opened;
  const hints = [
    listHint(context.env, source, written, found.skills),
    ...(await describeSubmodules(tree, found.submodules)),
  ];
  throw new SkillmountError(
    'not-found',
    `${source} has no skill ${written}${path ? ` under ${path}` : ''}`,
    hints.join('\n'),
  );
}

/** Of several skills with one name, takes one that is shipped, is built for the project's agents, and ranks lowest. */
async function settle(context: Context, found: Survey, all: [Skill, ...Skill[]]): Promise<Skill> {
  const { opened, agents, whyUnshipped } = found;
  const shipped = all.filter((skill) => !whyUnshipped(skill));
  const rivals = buildsFor(agents, shipped.length > 0 ? shipped : all);
  const [first = all[0]] = rivals;
  const winner = rivals.find(({ rank, name, folderName }) => rank === first.rank && folderName === name) ?? first;
  if (rivals.length === 1) return winner;
  const content = await contentOf(opened, winner);
  for (const loser of rivals) {
    if (loser === winner || (await contentOf(opened, loser)) === content) continue;
    context.warn(
      'skipped',
      `${loser.folder} is also called ${winner.name}; took ${winner.folder || 'the root'}. For the other, pass --path ${shellQuote(loser.folder)}`,
    );
  }
  return winner;
}

/** A text that is equal for two skills of one source if their files are. */
async function contentOf({ tree, commit }: OpenSource, { folder, name }: Skill): Promise<string> {
  const { files } = await listSkillFiles(tree, folder, name);
  // In a commit, ids are hashes already.
  return commit
    ? JSON.stringify(files.map(({ path, id, executable }) => [path, id, executable]))
    : hashSkill(tree, name, files);
}

/** The folders with these names, and every folder of a lower rank, whose skill would win if it had the name. */
function likelyFor(wanted: ReadonlySet<string>, candidates: Candidate[]): Candidate[] {
  const worst = candidates.findLast(({ folderName }) => wanted.has(folderName))?.rank ?? 0;
  return candidates.filter(({ folderName, rank }) => wanted.has(folderName) || rank < worst);
}

function blobsBelow(opened: OpenSource, folder: string): string[] {
  return [...opened.tree.list(folder)].flatMap(([name, { kind, id }]) => {
    if (kind === 'folder') return name ? blobsBelow(opened, joinPath(folder, name)) : [];
    return kind === 'submodule' ? [] : id;
  });
}

/** The submodule that `path` is, or lies in. */
async function submoduleOn({ tree }: OpenSource, path: string): Promise<string[]> {
  for (let folder = path; folder !== '.'; folder = posix.dirname(folder)) {
    if ((await follow(tree, folder))?.entry.kind === 'submodule') return [folder];
  }
  return [];
}
