// Prints the mean time of the library's place() in these worktrees, one after another. Arguments: project, worktrees.
// It is a process of its own because the library starts git, and a fork of the benchmark's large process is slow.
import assert from 'node:assert/strict';
import type * as Library from '../../library/index.ts';

const library: typeof Library = await import(new URL('../../dist/lib/library/index.js', import.meta.url).href);

const [project, ...worktrees] = process.argv.slice(2);
// An orchestrator has long since loaded the code.
await library.place({ cwd: project });
const start = performance.now();
for (const cwd of worktrees) assert.ok((await library.place({ cwd })).set);
console.log((performance.now() - start) / worktrees.length);
