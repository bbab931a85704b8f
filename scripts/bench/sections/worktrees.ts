// What placed worktrees cost git: two repositories with 1,000 worktrees each, all placed in one and none in the other.
import assert from 'node:assert/strict';
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import type * as Library from '../../../library/index.ts';
import type { Source } from '../corpus.ts';
import { KB, skill } from '../generate.ts';
import { newWorktree, OURS, pinnedProject } from '../installers.ts';
import { exec, git, lacking, newFolder, type Shell } from '../lab.ts';
import type { Bench, Race } from '../measure.ts';

const WORKTREES = 1000;

export async function worktrees({ corpus, race }: Bench): Promise<void> {
  const source = await corpus.generate('one-skill', (random) => skill(random, 0, 4, KB));
  const shells = { placed: await prepare(source, true), 'none placed': await prepare(source, false) };
  const sides = (measure: (shell: Shell) => Promise<number>, skip?: string): Race['sides'] =>
    Object.entries(shells).map(([name, shell]) => ({ name, skip, sample: () => measure(shell) }));
  await race({ work: 'git status, 1,000 worktrees', sides: sides(timeStatus), seconds: 5 });
  await race({ work: 'its system calls', unit: 'calls', sides: sides(countCalls, lacking('strace')) });
}

/** Gives the last of the worktrees. */
async function prepare(source: Source, isPlaced: boolean): Promise<Shell> {
  const library: typeof Library = await import(new URL('../../../dist/lib/library/index.js', import.meta.url).href);
  const project = await pinnedProject(OURS, source);
  await library.unplace(project);
  let worktree = project;
  for (let made = 0; made < WORKTREES; made++) {
    worktree = await newWorktree(project);
    if (isPlaced) await library.place(worktree);
    assert.equal(existsSync(join(worktree.cwd, OURS.placed)), isPlaced);
  }
  return worktree;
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
