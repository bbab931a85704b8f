// Giving a new worktree the skills that its project has pinned, with a warm cache.
import { join } from 'node:path';
import { checkInstalled, type Source } from '../corpus.ts';
import { type Installer, newWorktree, OURS, PEERS, pinnedProject, runInstaller, whySkipped } from '../installers.ts';
import { exec } from '../lab.ts';
import { type Bench, lazy, NODE, type Side } from '../measure.ts';
import type { Plan } from '../options.ts';

const WORKTREES = 10;

/** One project's growing number of worktrees: how long the next takes, and how much room the first ten do. */
type Fleet = Record<'time' | 'disk', Side>;

export async function place(bench: Bench): Promise<void> {
  const { corpus, race } = bench;
  const fleets = await racePlace(bench, 'small', corpus.small, WORKTREES);
  await race({
    work: `disk for ${WORKTREES} worktrees, small`,
    sides: fleets.map(({ disk }) => disk),
    unit: 'MiB',
    rounds: 1,
  });
  await racePlace(bench, 'large', corpus.large, 5);
}

export async function racePlace(
  { plan, race }: Bench,
  input: string,
  source: Source,
  rounds: number,
): Promise<Fleet[]> {
  const fleets = [OURS, ...PEERS]
    // `skills` clones the source once for each skill, which for hundreds would take many minutes.
    .filter(({ name }) => name !== 'skills' || source.skills.length < 100)
    .map((installer) => fleet(plan, installer, source));
  await race({ work: `warm place, ${input}`, sides: [...fleets.map(({ time }) => time), NODE], rounds });
  return fleets;
}

function fleet(plan: Plan, installer: Installer, source: Source): Fleet {
  const skip = whySkipped(installer, plan);
  const { name } = installer;
  const project = lazy(() => pinnedProject(plan, installer, source));
  const worktrees: string[] = [];

  async function placeNext(): Promise<number> {
    const worktree = await newWorktree(await project());
    const { ms } = await runInstaller(plan, installer, worktree, installer.place(source));
    checkInstalled(join(worktree.cwd, installer.placed), source.skills);
    worktrees.push(worktree.cwd);
    return ms;
  }

  /** The cache in HOME counts too. `du` counts a hard-linked file once, and follows no link. */
  async function measureDisk(): Promise<number> {
    while (worktrees.length < WORKTREES) await placeNext();
    const shell = await project();
    const { stdout } = await exec(shell, ['du', '-skc', shell.env.HOME, ...worktrees.slice(0, WORKTREES)]);
    return Number(/(\d+)\s+total/.exec(stdout)?.[1]) / 1024;
  }

  return { time: { name, skip, sample: placeNext }, disk: { name, skip, sample: measureDisk } };
}
