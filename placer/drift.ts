// How what is placed differs from what a placement would give now.

import { prefixed, setDigest } from '../cache/digest.ts';
import type { Base } from '../resolver/project/base.ts';
import type { Project } from '../resolver/project/project.ts';
import { loadProject, PROJECT_PATHS, readCommits } from '../resolver/project/read.ts';
import type { Worktree } from '../resolver/repository.ts';
import type { Context } from '../support/context.ts';
import { recoverable } from '../support/error.ts';
import { git } from '../support/git.ts';
import { PLACE, type Problem } from './checks.ts';
import { agentsOf, readPins } from './pins.ts';
import type { Previous } from './records/files.ts';
import type { PlacementRecord } from './records/format.ts';
import { entriesOf, layersOf, readLocalSkills, showClash } from './wanted.ts';

export interface BaseComparison {
  problems: Problem[];
  moved: (Base & { lockChanged: boolean }) | null;
  lost?: string;
  /** The agents that the worktree was placed for. */
  agents?: string[];
}

/** How many skills a problem names. */
const NAMED = 5;

export async function compareWithBase(context: Context, { record, guest }: Previous): Promise<BaseComparison> {
  const { worktree, remembered } = record;
  // A guest has other settings than the host, so it goes by the base that the host found.
  const last = guest ? { ...record, remembered: { ...remembered, base: record.base?.ref } } : record;
  try {
    const pins = await readPins({ ...context, warn() {} }, worktree, { occasion: 'again', last });
    const { base, project, lockHash, trial, memory, diverged } = pins;
    if (base && diverged) await warnOfUpstream(context, worktree, base);
    const agents = record.agents ?? (await agentsOfOldRecord(context, record));
    const differences = [
      ...changedPins(record, project),
      ...(guest || isSameList(agents, agentsOf(context, remembered, project)) ? [] : ['the agents']),
      ...(isSameList(record.writable, project?.writable) ? [] : ['the writable skills']),
    ];
    const what = trial ? 'the trial' : `the base${base ? ` ${base.upstream ?? base.ref}` : ''}`;
    const message = `${record.preview && !trial ? 'the trial is over, and ' : ''}what is placed differs from ${what} in ${differences.join(', ')}`;
    return {
      problems: differences.length > 0 ? [{ check: 'base', message, hint: trial ? `${PLACE} --preview` : PLACE }] : [],
      moved:
        base && base.commit !== record.base?.commit ? { ...base, lockChanged: lockHash !== record.lockHash } : null,
      lost: memory.lost,
      agents,
    };
  } catch (cause) {
    const { message, hint } = recoverable(cause);
    return { problems: [{ check: 'base', message, hint }], moved: null, agents: record.agents };
  }
}

export async function compareLayers(
  context: Context,
  previous: Previous,
): Promise<{ changed: boolean; problems: Problem[] }> {
  const { worktree, remembered, skills, clashes = [] } = previous.record;
  const from = (wanted: string) => skills.filter(({ origin }) => origin === wanted);
  const layers = layersOf(context, worktree, remembered);
  const { local, problems } = await readLocalSkills(context, worktree, from('lock'), { layers, previous });
  const standing = clashes.filter(({ path }) => local.some((skill) => skill.path === path));
  const fitting = local.filter((skill) => !standing.some(({ path }) => skill.path === path));
  return {
    changed: problems.length > 0 || setDigest(entriesOf(fitting)) !== setDigest(entriesOf(from('layer'))),
    problems: [...problems, ...standing.map(showClash)],
  };
}

/** A base with commits of its own does not follow its upstream, so the team's newer pins wait for a pull. */
async function warnOfUpstream(context: Context, { root }: Worktree, { ref, commit }: Base): Promise<void> {
  const args = ['rev-list', '-1', `${commit}..${ref}@{upstream}`, '--', ...PROJECT_PATHS];
  const { stdout } = await git(context, args, { cwd: root, accept: [128] });
  if (stdout.length > 0)
    context.warn('base', `the upstream of ${ref} has newer pins, which count once you pull them into ${ref}`);
}

/** A pin that moves to another commit with the same content changes nothing for the agent. */
function changedPins({ skills }: PlacementRecord, project: Project | undefined): string[] {
  const placed = new Map(skills.flatMap(({ origin, name, digest }) => (origin === 'lock' ? [[name, digest]] : [])));
  const pinned = new Map(project?.pins.map(({ name, digest }) => [name, prefixed(digest)]));
  const names = [...new Set([...placed.keys(), ...pinned.keys()])].filter(
    (name) => placed.get(name) !== pinned.get(name),
  );
  return names.length > NAMED ? [...names.slice(0, NAMED), `${names.length - NAMED} more skills`] : names;
}

/** Release 0.1.0 did not record the agents, and took none from the settings. */
async function agentsOfOldRecord(context: Context, { worktree, remembered, base }: PlacementRecord): Promise<string[]> {
  const files = base ? (await readCommits(context, worktree, [base.commit])).get(base.commit) : undefined;
  return agentsOf({ ...context, settings: {} }, remembered, files && (await loadProject(context, files)));
}

function isSameList(first: readonly string[] = [], second: readonly string[] = []): boolean {
  return first.every((item) => second.includes(item)) && second.every((item) => first.includes(item));
}
