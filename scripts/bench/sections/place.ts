// Giving a new worktree the skills that its project has pinned, with a warm cache.
import { join } from 'node:path';
import { checkInstalled, type Source } from '../corpus.ts';
import { type Installer, newWorktree, OURS, PEERS, pinnedProject } from '../installers.ts';
import { exec } from '../lab.ts';
import { type Bench, lazy, NODE, type Side } from '../measure.ts';

const WORKTREES = 10;

export async function place({ plan, corpus, race }: Bench): Promise<void> {
  const small = [fleet(OURS, corpus.small), ...PEERS.map((peer) => fleet(peer, corpus.small, plan.noPeers))];
  await race({ work: 'warm place, small', sides: [...small.map(({ time }) => time), NODE], rounds: WORKTREES });
  await race({ work: `disk for ${WORKTREES} worktrees`, sides: small.map(({ disk }) => disk), unit: 'MiB', rounds: 1 });

  // `skills` clones the source once for each skill, which would take many minutes.
  const peers = PEERS.filter(({ name }) => name !== 'skills').map((peer) => fleet(peer, corpus.large, plan.noPeers));
  const large = [fleet(OURS, corpus.large), ...peers];
  await race({ work: 'warm place, large', sides: [...large.map(({ time }) => time), NODE], rounds: 5 });
}

/** One project's growing number of worktrees: how long the next takes, and how much room the first ten do. */
function fleet(installer: Installer, source: Source, skip?: string): Record<'time' | 'disk', Side> {
  const { name } = installer;
  const project = lazy(() => pinnedProject(installer, source));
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
