// Prints how long one library function takes in these worktrees at once. Arguments: function, project, worktrees.
// It is a process of its own because the library starts git, and a fork of the benchmark's large process is slow.
import assert from 'node:assert/strict';
import type * as Library from '../../library/index.ts';

const library: typeof Library = await import(new URL('../../dist/lib/library/index.js', import.meta.url).href);

const CALLS = {
  place: async (cwd: string) => assert.ok((await library.place({ cwd })).set),
  status: async (cwd: string) => assert.deepEqual((await library.status({ cwd })).problems, []),
  fetch: async (cwd: string) => assert.ok((await library.fetch({ cwd })).set),
  unplace: (cwd: string) => library.unplace({ cwd }),
};
export type Call = keyof typeof CALLS;

const [call, project, ...worktrees] = process.argv.slice(2);
// An orchestrator has long since loaded the code.
await library.place({ cwd: project });
const start = performance.now();
await Promise.all(worktrees.map<unknown>(CALLS[call as Call]));
console.log(performance.now() - start);
