// Giving a new worktree the skills that its project has pinned, with a warm cache.
import { join } from 'node:path';
import { checkInstalled, type Source } from '../corpus.ts';
import { type Installer, newWorktree, OURS, PEERS, pinnedProject, whySkipped } from '../installers.ts';
import { exec } from '../lab.ts';
import { type Bench, lazy, NODE, type Side } from '../measure.ts';

const WORKTREES = 10;

/** One project's growing number of worktrees: how long the next takes, and how much room the first ten do. */
type Fleet = Record<'time' | 'disk', Side>;

export async function place({ plan, corpus: { small, large }, race }: Bench): Promise<void> {
  const fleets = (source: Source, without = '', names?: string[]) =>
    [OURS, ...PEERS]
      .filter(({ name }) => name !== without)
      .map((installer) => fleet(installer, source, names, whySkipped(installer, plan)));
  const raceTimes = (work: string, all: Fleet[], rounds: number) =>
    race({ work, sides: [...all.map(({ time }) => time), NODE], rounds });

  const whole = fleets(small);
  await raceTimes('warm place, small', whole, WORKTREES);
  await race({ work: `disk for ${WORKTREES} worktrees`, sides: whole.map(({ disk }) => disk), unit: 'MiB', rounds: 1 });
  // dotagents fetches once for a wildcard, but once for each skill that is named. openskills cannot name several.
  const names = small.skills.map(({ name }) => name);
  await raceTimes('warm place, small, chosen by name', fleets(small, 'openskills', names), 5);
  // `skills` clones the source once for each skill, which would take many minutes.
  await raceTimes('warm place, large', fleets(large, 'skills'), 5);
}

function fleet(installer: Installer, source: Source, names?: string[], skip?: string): Fleet {
  const { name } = installer;
  const project = lazy(() => pinnedProject(installer, source, names));
  const worktrees: string[] = [];

  async function placeNext(): Promise<number> {
    const worktree = await newWorktree(await project());
    const { ms } = await exec(worktree, installer.place(source));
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
