// The built library, called as an orchestrator would, with a warm cache.
import assert from 'node:assert/strict';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { checkInstalled, type Source } from '../corpus.ts';
import { newWorktree, OURS, pinnedProject } from '../installers.ts';
import { exec, ROOT, type Shell, skillmount } from '../lab.ts';
import type { Call } from '../library-call.ts';
import type { Bench } from '../measure.ts';

const CASES: [work: string, call: Call, worktrees: number][] = [
  ['place()', 'place', 1],
  ['place() in 10 worktrees at once', 'place', 10],
  ['status()', 'status', 1],
  ['fetch()', 'fetch', 1],
  ['unplace()', 'unplace', 1],
];

export async function library({ corpus, race }: Bench): Promise<void> {
  for (const role of ['small', 'large'] as const) {
    const project = await pinnedProject(OURS, corpus[role]);
    for (const [work, call, worktrees] of CASES) {
      const sample = () => timeCall(project, corpus[role], call, worktrees);
      await race({ work: `${work}, ${role}`, sides: [{ name: OURS.name, sample }] });
    }
  }
}

async function timeCall(project: Shell, source: Source, call: Call, amount: number): Promise<number> {
  const folders: string[] = [];
  while (folders.length < amount) {
    const worktree = await newWorktree(project);
    if (call !== 'place') await skillmount(worktree, 'place');
    folders.push(worktree.cwd);
  }
  const script = ['--import', 'tsx', 'scripts/bench/library-call.ts'];
  const { stdout } = await exec({ ...project, cwd: ROOT }, [
    process.execPath,
    ...script,
    call,
    project.cwd,
    ...folders,
  ]);
  for (const link of folders.map((folder) => join(folder, OURS.placed))) {
    if (call === 'unplace') assert.ok(!existsSync(link), `${link} is still there`);
    else checkInstalled(link, source.skills);
  }
  return Number(stdout);
}
