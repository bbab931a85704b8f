// The built library, called in this process as an orchestrator would.
import assert from 'node:assert/strict';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import type * as Library from '../../../library/index.ts';
import { checkInstalled } from '../corpus.ts';
import { newWorktree, OURS, pinnedProject } from '../installers.ts';
import { ROOT, type Shell } from '../lab.ts';
import { type Bench, time } from '../measure.ts';

export async function library({ corpus, race }: Bench): Promise<void> {
  const built: typeof Library = await import(pathToFileURL(join(ROOT, 'dist/lib/library/index.js')).href);

  for (const role of ['small', 'large'] as const) {
    const project = await pinnedProject(OURS, corpus[role]);
    await built.place(project);

    async function placeAtOnce(amount: number): Promise<number> {
      const worktrees: Shell[] = [];
      while (worktrees.length < amount) worktrees.push(await newWorktree(project));
      const ms = await time(() => Promise.all(worktrees.map((worktree) => built.place(worktree))));
      for (const { cwd } of worktrees) checkInstalled(join(cwd, OURS.placed), corpus[role].skills);
      return ms;
    }

    const calls: Record<string, () => Promise<number>> = {
      'place()': () => placeAtOnce(1),
      'place() in 10 worktrees at once': () => placeAtOnce(10),
      'status()': () => time(async () => assert.deepEqual((await built.status(project)).problems, [])),
      'warm fetch()': () => time(async () => assert.ok((await built.fetch(project)).set)),
      async 'unplace()'() {
        const ms = await time(() => built.unplace(project));
        assert.notDeepEqual((await built.status(project)).problems, []);
        await built.place(project);
        return ms;
      },
    };
    for (const [call, sample] of Object.entries(calls)) {
      await race({ work: `${call}, ${role}`, sides: [{ name: OURS.name, sample }], seconds: 1 });
    }
  }
}
