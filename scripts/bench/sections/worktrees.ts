// One repository with many worktrees: bringing them all up to date, and what being placed costs git.
import assert from 'node:assert/strict';
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { KB, skill, times } from '../generate.ts';
import { newWorktree, OURS, pinnedProject } from '../installers.ts';
import { exec, git, lacking, newFolder, ROOT, type Shell, script, skillmount } from '../lab.ts';
import type { Bench, Race } from '../measure.ts';

const AMOUNTS = [100, 1000];
const CALLS = 50;

export async function worktrees({ plan, corpus, race }: Bench): Promise<void> {
  const source = await corpus.generate('worktrees', (random) => times(20, (at) => skill(random, at, 4, KB)).flat());
  const [project, unplaced] = [await pinnedProject(plan, OURS, source), await pinnedProject(plan, OURS, source)];
  await skillmount(unplaced, 'unplace');
  const folders: string[] = [];
  const bare: string[] = [];
  const pinned = source.skills.map(({ name }) => name);

  /** Commits a lock with one skill fewer, and checks that `update` brings these worktrees to it. */
  async function afterChange(updated: string[], update: () => Promise<number>): Promise<number> {
    await skillmount(project, 'remove', String(pinned.pop()));
    await git(project, 'commit', '--all', '--message=Remove a skill');
    const ms = await update();
    for (const folder of updated) assert.deepEqual(readdirSync(join(folder, OURS.placed)).sort(), pinned.toSorted());
    return ms;
  }
  const placeAll = async () => (await skillmount(project, 'place', '--all')).ms / folders.length;

  for (const amount of AMOUNTS) {
    const first = folders.length;
    const placing = growTo(amount, project, folders).then(() => callPlace(project, folders.slice(first)));
    await Promise.all([placing, growTo(amount, unplaced, bare)]);
    const some = folders.slice(0, CALLS);
    const sides = [
      { name: 'place --all', sample: () => afterChange(folders, placeAll) },
      { name: 'place()', sample: () => afterChange(some, () => callPlace(project, some)) },
    ];
    await race({ work: `for each of ${amount.toLocaleString('en-US')} worktrees`, sides, rounds: 1 });
  }

  const last = { ...unplaced, cwd: String(bare.at(-1)) };
  assert.ok(!existsSync(join(last.cwd, OURS.placed)));
  const shells = { placed: { ...project, cwd: String(folders.at(-1)) }, 'none placed': last };
  const sides = (measure: (shell: Shell) => Promise<number>, skip?: string): Race['sides'] =>
    Object.entries(shells).map(([name, shell]) => ({ name, skip, sample: () => measure(shell) }));
  await race({ work: 'git status, 1,000 worktrees', sides: sides(timeStatus), seconds: 5 });
  await race({ work: 'its system calls', unit: 'calls', sides: sides(countCalls, lacking('strace')) });
}

async function growTo(amount: number, project: Shell, folders: string[]): Promise<void> {
  while (folders.length < amount) folders.push((await newWorktree(project)).cwd);
}

async function callPlace(project: Shell, folders: string[]): Promise<number> {
  return Number((await exec({ ...project, cwd: ROOT }, script('place-calls.ts', project.cwd, ...folders))).stdout);
}

async function timeStatus(shell: Shell): Promise<number> {
  const { ms, stdout } = await git(shell, 'status', '--porcelain');
  assert.equal(stdout, '');
  return ms;
}

async function countCalls(shell: Shell): Promise<number> {
  const log = join(newFolder(), 'calls');
  await exec(shell, ['strace', '-fqq', '-o', log, 'git', 'status', '--porcelain']);
  return readFileSync(log, 'utf8').trimEnd().split('\n').length;
}
