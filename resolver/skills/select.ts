// Which of a source's skills a request means.
import { posix } from 'node:path';
import type { Context } from '../../support/context.ts';
import { SkillmountError } from '../../support/error.ts';
import { byName, didYouMean, groupBy } from '../../support/text.ts';
import type { OpenSource } from '../source/open.ts';
import { joinPath } from '../source/tree.ts';
import { hashSkill } from './build.ts';
import {
  type Candidate,
  depthOf,
  findCandidates,
  isSkill,
  loadCandidates,
  type Skill,
  type Unloadable,
} from './discover.ts';
import { follow, listSkillFiles } from './files.ts';
import { normalizeName } from './name.ts';
import { describeSubmodules } from './submodules.ts';

/** What was found in one part of a source. */
export interface Survey {
  opened: OpenSource;
  skills: Skill[];
  unloadable: Unloadable[];
  submodules: string[];
}

export interface SurveyOptions {
  /** The folder to look in. Default: the one that the source was opened with, else its root. */
  path?: string;
  /** Stop reading once these are found. */
  names?: readonly string[];
  /** Every skill will be built, so their files may come in the same round trip as the frontmatter. */
  eager?: boolean;
}

/** Below this many candidates, reading them all costs less than a second round trip. */
const FEW = 64;

export async function survey(opened: OpenSource, options: SurveyOptions = {}): Promise<Survey> {
  const { tree } = opened;
  const { path = opened.path ?? '.', names, eager } = options;
  const scope = await follow(tree, path);
  if (scope?.entry.kind !== 'folder')
    return { opened, skills: [], unloadable: [], submodules: await submoduleOn(opened, path) };
  const { candidates, submodules } = await findCandidates(tree, scope.path, opened.rootName);
  if (eager && tree.prefetch) await tree.prefetch(candidates.flatMap(({ folder }) => blobsBelow(opened, folder)));

  const likely = names && candidates.length > FEW ? likelyFor(names, candidates) : candidates;
  let loaded = await loadCandidates(tree, likely);
  const found = new Set(loaded.filter(isSkill).map(({ name }) => name));
  if (likely !== candidates && !names?.every((name) => found.has(normalizeName(name))))
    loaded = await loadCandidates(tree, candidates);
  return { opened, skills: loaded.filter(isSkill), unloadable: loaded.filter((one) => 'error' in one), submodules };
}

/** What `--all` takes: each name once, and no skill that is part of another. A skill at the root hides none. */
export async function selectAll(context: Context, found: Survey): Promise<Skill[]> {
  for (const { error } of found.unloadable) context.warn(`skipped: ${error.message}`);
  const notes = await describeSubmodules(found.opened.tree, found.submodules);
  const outermost = found.skills.filter(isOutermost(found));
  if (outermost.length === 0) {
    const place = found.opened.path ? ` under ${found.opened.path}` : '';
    throw new SkillmountError(
      'not-found',
      `${found.opened.source} has no skills${place}`,
      notes.join('\n') || 'a skill is a folder with a SKILL.md; check the source, its ref and the path',
    );
  }
  for (const note of notes) context.warn(note);
  const winners: Skill[] = [];
  for (const rivals of groupBy(outermost, ({ name }) => name).values())
    winners.push(await settle(context, found, rivals));
  return winners.sort(byName);
}

export function isOutermost({ skills }: Survey): (skill: Skill) => boolean {
  const folders = new Set(skills.map(({ folder }) => folder));
  return ({ folder }) => {
    let parent = posix.dirname(folder);
    while (parent !== '.' && !folders.has(parent)) parent = posix.dirname(parent);
    return parent === '.';
  };
}

/** The skill with this name, in either spelling, else in a folder of this name. One at `pinnedPath` goes first. */
export async function findNamed(
  context: Context,
  found: Survey,
  written: string,
  pinnedPath?: string,
): Promise<Skill | undefined> {
  const wanted = normalizeName(written);
  const named = found.skills.filter(({ name }) => name === wanted);
  const [first, ...others] = named.length > 0 ? named : found.skills.filter(({ folderName }) => folderName === wanted);
  return (
    first && (named.find(({ folder }) => (folder || '.') === pinnedPath) ?? settle(context, found, [first, ...others]))
  );
}

export async function selectNamed(
  context: Context,
  found: Survey,
  written: string,
  pinnedPath?: string,
): Promise<Skill> {
  const skill = await findNamed(context, found, written, pinnedPath);
  if (skill) return skill;
  const broken = found.unloadable.find(({ folderName }) => folderName === normalizeName(written));
  if (broken) throw broken.error;
  const { source, tree, path } = found.opened;
  const guess = didYouMean(
    written,
    found.skills.map(({ name }) => name),
  );
  const hints = [
    `${guess}skillmount add ${source} --list shows what it has`,
    ...(await describeSubmodules(tree, found.submodules)),
  ];
  throw new SkillmountError(
    'not-found',
    `${source} has no skill ${written}${path ? ` under ${path}` : ''}`,
    hints.join('\n'),
  );
}

/** Of several skills with one name the shallowest wins, and at one depth the one whose folder has the name. */
async function settle(context: Context, { opened }: Survey, rivals: [Skill, ...Skill[]]): Promise<Skill> {
  const winner =
    rivals.find((skill) => depthOf(skill) === depthOf(rivals[0]) && skill.folderName === skill.name) ?? rivals[0];
  const contentOf = async ({ folder, name }: Skill) => {
    const { files } = await listSkillFiles(opened.tree, folder, name);
    // In a commit, ids are hashes already.
    return opened.commit
      ? JSON.stringify(files.map(({ path, id, executable }) => [path, id, executable]))
      : hashSkill(opened.tree, name, files);
  };
  for (const loser of rivals) {
    if (loser !== winner && (await contentOf(loser)) !== (await contentOf(winner))) {
      context.warn(
        `${loser.folder} is also called ${winner.name}; took ${winner.folder || 'the root'}. For the other, pass --path ${loser.folder}`,
      );
    }
  }
  return winner;
}

/** The folders with these names, and all that would beat them for being shallower. */
function likelyFor(names: readonly string[], candidates: Candidate[]): Candidate[] {
  const wanted = new Set(names.map(normalizeName));
  const deepest = candidates.findLast(({ folderName }) => wanted.has(folderName));
  return candidates.filter((one) => wanted.has(one.folderName) || (deepest && depthOf(one) < depthOf(deepest)));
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
