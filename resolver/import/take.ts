// Pins the entries that come from one source. It fills the cache, and writes nothing in the repository.

import { join, posix } from 'node:path';
import { pathToFileURL } from 'node:url';
import type { Context } from '../../support/context.ts';
import { hasCode, recoverable, SkillmountError } from '../../support/error.ts';
import { isWithin, realPath } from '../../support/files.ts';
import { findProgram } from '../../support/programs.ts';
import { shellCommand } from '../../support/text.ts';
import { orderFor, pinSkills } from '../pin.ts';
import { locationOf } from '../repository.ts';
import type { Skill } from '../skills/discover.ts';
import { normalizeName } from '../skills/name.ts';
import { findNamed, type Survey, selectAll, selectNamed, skillsCalled, survey } from '../skills/select.ts';
import { checkSubpath, inFull, isLocal } from '../source/grammar.ts';
import { localFolder, type OpenOptions, type OpenSource, withSource } from '../source/open.ts';
import { asTyped } from '../source/shorthand.ts';
import { type Content, hasHash, readContent } from './content.ts';
import { type Copy, findCopies, type Search } from './copies.ts';
import { type Entry, type Untakeable, untakeable } from './formats/lock.ts';
import { type History, historyOf } from './history.ts';
import { findInstalled } from './installed.ts';
import { type Carried, carryEdits } from './patch.ts';
import { preloaded } from './preload.ts';

export interface Job extends Search {
  allowInvisible?: boolean;
}

export interface Taken extends Carried {
  drifted: boolean;
  copies: Copy[];
}

interface Source {
  spec: OpenOptions;
  opened: OpenSource;
  history?: History;
}

type Named = Entry & { name: string };

export async function takeEntries(
  context: Context,
  job: Job,
  spec: OpenOptions,
  entries: Entry[],
): Promise<(Taken | Untakeable)[]> {
  const location = locationOf(job.worktree);
  const labelOf = ({ name, within }: Entry) => name ?? (within ? `${spec.source}/${within}` : spec.source);
  const failure = (entry: Entry) => (cause: unknown) => ({ name: labelOf(entry), error: recoverable(cause) });
  const names = entries.flatMap(({ name }) => name ?? []);

  const takeAll = async (opened: OpenSource) => {
    const surveys = new Map<string | undefined, Survey>();
    const results: (Taken | Untakeable)[] = [];
    const wanted: { found: Survey; entry: Named }[] = [];
    const lookUp = async (entry: Entry) => {
      checkIntegrity(entry, opened);
      const path = entry.within ? checkSubpath(entry.within) : opened.path;
      const found = surveys.get(path) ?? (await survey({ ...opened, path }));
      surveys.set(path, found);
      const named = entry.name === undefined ? await everySkill(context, found, entry) : [entry as Named];
      if (named.length === 0) results.push(untakeable(labelOf(entry), 'it holds no skill'));
      wanted.push(...named.map((one) => ({ found, entry: one })));
    };
    for (const entry of entries) await lookUp(entry).catch((cause) => results.push(failure(entry)(cause)));

    const skills = wanted.flatMap(({ found, entry }) => skillsCalled(found, entry.name));
    const tree = await preloaded(opened.tree, skills);
    const source = { spec, opened: { ...opened, tree }, history: historyAt(context, job, spec, opened) };
    for (const { found, entry } of wanted)
      results.push(await takeSkill(context, job, source, found, entry).catch(failure(entry)));
    return results;
  };
  return withSource(context, location, { ...spec, names }, takeAll).catch((cause) =>
    entries.map((entry) => failure(entry)(unopened(context, spec, cause))),
  );
}

function historyAt(context: Context, { worktree }: Job, spec: OpenOptions, { commit, scratch }: OpenSource) {
  if (!commit || !findProgram('git', context.env)) return undefined;
  const url = isLocal(spec)
    ? pathToFileURL(localFolder(context, locationOf(worktree), spec.source)).href
    : inFull(spec);
  return historyOf(context, { ...spec, url, scratch, cwd: worktree.root }, commit);
}

/** The usual hint for a missing commit speaks of a pin, and there is none yet. */
function unopened({ env }: Context, { source, commit }: OpenOptions, cause: unknown): unknown {
  if (!commit || !hasCode(cause, 'not-found')) return cause;
  const hint = `update it with the other tool and import again, or pin what is there now: ${shellCommand(['skillmount', 'add', asTyped(env, source)])}`;
  return new SkillmountError('not-found', (cause as Error).message, hint);
}

function checkIntegrity({ integrity }: Entry, opened: OpenSource): void {
  if (!integrity || integrity === opened.integrity) return;
  throw new SkillmountError(
    'integrity',
    `${opened.source} does not match the hash in the lock`,
    "tell the registry's owner",
  );
}

async function everySkill(context: Context, found: Survey, entry: Entry): Promise<Named[]> {
  const skills = found.skills.length > 0 ? await selectAll(context, found) : [];
  return skills
    .filter(({ name }) => !entry.exclude?.includes(name))
    .map((skill) => ({ ...entry, name: entry.isFolderName ? skill.folderName : skill.name, paths: [skill.folder] }));
}

async function takeSkill(
  context: Context,
  job: Job,
  source: Source,
  found: Survey,
  entry: Named,
): Promise<Taken | Untakeable> {
  const { spec, opened, history } = source;
  const location = locationOf(job.worktree);
  const name = normalizeName(entry.name);
  const paths = entry.paths?.map(checkSubpath) ?? [];
  const skill = await locate(context, found, entry, paths);
  const spellings = [name, ...(/^\w[\w.-]*$/.test(entry.name) ? [entry.name] : [])].filter(Boolean);
  const copies = await findCopies(context, job, spellings);
  const own = isLocal(spec) && realPath(join(localFolder(context, location, spec.source), skill?.folder ?? ''));
  if (own && copies.some(({ path }) => isWithin(join(job.worktree.root, path), own)))
    return untakeable(entry.name, "it is the project's own, in a folder where agents read it already");

  const current = skill && {
    commit: opened.commit,
    folder: skill.folder,
    content: (await readContent(opened.tree, skill.folder, name)).content,
  };
  const hasClue = Boolean(entry.hash) || copies.some(({ content }) => content);
  const earlier = hasClue ? history?.(name, [...paths, ...(skill ? [skill.folder || '.'] : [])]) : undefined;
  const { version, stale } = await findInstalled(entry, copies, current, earlier);
  // The lock may mean a package of the project's own workspace. One with that name in the registry is a stranger's.
  if (spec.kind === 'npm' && !(version && hasClue))
    return untakeable(entry.name, `what the registry has as ${spec.source} is not known to be what was installed`);

  const pinFrom = async (from: OpenSource, chosen: Skill) => {
    // `add` leaves a plugin's manifest out of a skill. The other tool copied the whole folder, so nothing is omitted.
    const order = { ...orderFor(chosen, entry.isFolderName ? chosen.name : name || chosen.name), omit: undefined };
    return (await pinSkills(context, location, from, [order], job))[0]?.pin as Taken['pin'];
  };
  const pin =
    version && version !== current
      ? await withSource(context, location, { ...spec, commit: version.commit, ref: opened.ref }, async (older) => {
          const there = await survey({ ...older, path: version.folder || '.' });
          const chosen = there.skills.find(({ folder }) => folder === version.folder);
          return pinFrom(older, chosen ?? (await selectNamed(context, there, entry.name)));
        })
      : await pinFrom(opened, skill ?? (await selectNamed(context, found, entry.name)));

  if (!version) return { pin, text: '', drifted: true, copies, unsafe: whyDrifted(entry, copies) };
  const compared = { entry, upstream: version.content, copies: copies.filter((copy) => !stale.includes(copy)) };
  return { ...(await carryEdits(context, { ...job, location }, pin, compared)), drifted: false, copies };
}

/** At a recorded commit the path is certain. Otherwise the folder may have moved, or been given to another skill. */
async function locate(context: Context, found: Survey, entry: Named, paths: string[]): Promise<Skill | undefined> {
  const [atPath] = paths.flatMap((path) => found.skills.find(({ folder }) => (folder || '.') === path) ?? []);
  if (atPath && (entry.commit || !entry.hash)) return atPath;
  const [inFolder] = found.skills.filter(({ folder }) => entry.isFolderName && posix.basename(folder) === entry.name);
  return inFolder ?? (await findNamed(context, found, entry.name, paths[0])) ?? atPath;
}

/** Why each copy must be kept, by its real folder. */
function whyDrifted({ hash }: Entry, copies: readonly Copy[]): Map<string, string> {
  const why = (content: Content) =>
    hash && hasHash(content, hash)
      ? 'it is unedited, but the source no longer has this version'
      : 'it may hold edits, and the source no longer has the version to compare it with';
  return new Map(copies.flatMap(({ real, content }) => (content ? [[real, why(content)]] : [])));
}
