import { dirname, join, resolve } from 'node:path';
import { withClaim } from '../../cache/claims.ts';
import type { Context, Options } from '../../support/context.ts';
import { type ErrorCode, recoverable, SkillmountError } from '../../support/error.ts';
import { isWithin, lstatIfExists, realPath } from '../../support/files.ts';
import { mapParallel } from '../../support/parallel.ts';
import { byName, groupBy, redact } from '../../support/text.ts';
import { DEFAULT_AGENTS } from '../agents.ts';
import { warnIfIgnored, writePatch } from '../patch/stored.ts';
import { addPins } from '../project/change.ts';
import { editProject } from '../project/edit.ts';
import { excludeFromPackages } from '../project/packers.ts';
import { type PinnedSkill, type Project, sameSource, showPin } from '../project/project.ts';
import type { Worktree } from '../repository.ts';
import { checkRef, isLocal, sourceOf } from '../source/grammar.ts';
import { type OpenOptions, storedPath } from '../source/open.ts';
import { missingAgents, SKILLS_FOLDERS } from './agents.ts';
import type { Entry, ForeignLock, Untakeable } from './formats/lock.ts';
import { findLocks, readLock } from './formats/read.ts';
import { type Leftovers, listLeftovers, type Outcome } from './leftovers.ts';
import { type Job, type Taken, takeEntries } from './take.ts';

export interface ImportOptions extends Options {
  /** Default: each of the known lock files that is in the repository's root. */
  file?: string;
  allowInvisible?: boolean;
}

export interface Imported extends Leftovers {
  /** `drifted`: the source no longer has the version that was installed, so this is the one that it has now. */
  skills: (PinnedSkill & { drifted: boolean })[];
  /** The entries that were not imported. The code is `unsupported` for one that trying again would not help. */
  skipped: { name: string; code: ErrorCode; message: string; hint: string }[];
  /** The agents that the project has gained. */
  agents: string[];
  /** The files that were given rules, so that npm or hatchling does not publish what is placed. */
  excludedIn: string[];
}

export async function importLock(context: Context, options: ImportOptions, worktree: Worktree): Promise<Imported> {
  return withClaim(context, 'all', async () => {
    const files = options.file ? [resolve(context.cwd, options.file)] : findLocks(worktree.root);
    const read = await mapParallel(files.map(readLock), async (lock) => ({
      lock,
      results: await takeLock(context, options, worktree, lock),
    }));
    const all = read.flatMap(({ results }) => results);
    if (!all.some(isTaken)) throw nothingToImport(context, files, all.filter(isSkipped));

    const { outcomes, skipped, agents, folder } = await editProject(context, worktree, (project) => {
      const skipped: Untakeable[] = [];
      const outcomes = read.map(({ lock, results }): Outcome => {
        const recorded = results.map((result) => (isTaken(result) ? record(worktree, project, result) : result));
        skipped.push(...recorded.filter(isSkipped));
        return { lock, taken: recorded.filter(isTaken), isWhole: recorded.every(isTaken) };
      });
      return { outcomes, skipped, agents: addAgents(project, outcomes), folder: project.folder };
    });

    const skills = outcomes.flatMap(({ taken }) => taken.map(({ pin, drifted }) => ({ ...showPin(pin), drifted })));
    for (const { patch } of skills) if (patch) await warnIfIgnored(context, join(worktree.root, folder, patch.path));
    return {
      skills: [...new Map(skills.map((skill) => [skill.name, skill])).values()].sort(byName),
      skipped: reportSkipped(context, skipped),
      agents,
      ...(await listLeftovers(context, worktree, outcomes)),
      excludedIn: await excludeFromPackages(context, worktree),
    };
  });
}

async function takeLock(context: Context, options: ImportOptions, worktree: Worktree, lock: ForeignLock) {
  const folder = realPath(dirname(lock.files[0] ?? '.'));
  const project = isWithin(worktree.root, folder) ? folder : worktree.root;
  const folders = SKILLS_FOLDERS.filter((one) => lstatIfExists(join(project, one)));
  const job: Job = { ...options, worktree, project, folders, listings: new Map() };
  const wanted = lock.entries.map((entry) =>
    isSkipped(entry) ? entry : withSpec({ ...context, cwd: folder }, worktree, entry),
  );
  const readable = wanted.filter((one) => 'spec' in one);
  const groups = groupBy(readable, ({ spec }) => JSON.stringify(spec));
  const results = await mapParallel(groups.values(), (group) => takeEntries(context, job, group[0].spec, group));
  return [...wanted.filter(isSkipped), ...results.flat()];
}

function withSpec(context: Context, worktree: Worktree, entry: Entry): (Entry & { spec: OpenOptions }) | Untakeable {
  const { source, type, ref, commit, tag } = entry;
  try {
    // `git` is not a type of our lock. There a repository is recognised by having a commit, whichever it is.
    const spec = sourceOf(type === 'git' ? { source, commit: 'HEAD' } : { source, type });
    if (isLocal(spec)) spec.source = storedPath(context, worktree, spec.source);
    return { ...entry, spec: { ...spec, ref: ref ? checkRef(ref) : spec.ref, commit, tag } };
  } catch (cause) {
    const { message, hint } = recoverable(cause);
    return { name: entry.name ?? redact(source), error: new SkillmountError('unsupported', message, hint) };
  }
}

function record(worktree: Worktree, project: Project, taken: Taken): Taken | Untakeable {
  const { pin, text, copies } = taken;
  // A second import, once the copies are gone, must not undo a patch or an update.
  const pinned = project.pins.find((one) => one.name === pin.name && sameSource(one, pin));
  if (pinned && (pinned.digest === pin.digest || copies.length === 0)) return { ...taken, pin: pinned };
  try {
    addPins(project, [pin]);
  } catch (cause) {
    return { name: pin.name, error: recoverable(cause) };
  }
  if (text) writePatch(worktree, project.folder, pin.name, text);
  return taken;
}

function addAgents(project: Project, outcomes: Outcome[]): string[] {
  const current = project.agents ?? DEFAULT_AGENTS;
  const found = outcomes.flatMap(({ lock, taken }) => [
    ...(lock.agents ?? []),
    ...taken.flatMap(({ copies }) => copies.map(({ agent }) => agent)),
  ]);
  const missing = missingAgents(current, found);
  if (missing.length > 0) project.agents = [...current, ...missing];
  return missing;
}

/** Warns once for each cause, since a source that fails takes all its skills with it. */
function reportSkipped(context: Context, skipped: Untakeable[]): Imported['skipped'] {
  for (const [message, same] of groupBy(skipped, ({ error }) => error.message))
    context.warn('skipped', `skipped ${same.map(({ name }) => name).join(', ')}: ${message}; ${same[0].error.hint}`);
  return skipped.map(({ name, error: { code, message, hint } }) => ({ name, code, message, hint }));
}

function nothingToImport(context: Context, files: string[], skipped: Untakeable[]): SkillmountError {
  const failure = skipped.find(({ error }) => error.code !== 'unsupported')?.error;
  if (!failure || skipped.length > 1) reportSkipped(context, skipped);
  const message = `${files.join(', ')} names no skill that can be pinned`;
  return failure ?? new SkillmountError('not-found', message, 'pin skills with: skillmount add <source>');
}

function isSkipped(result: object): result is Untakeable {
  return 'error' in result;
}

function isTaken(result: Taken | Untakeable): result is Taken {
  return !isSkipped(result);
}
