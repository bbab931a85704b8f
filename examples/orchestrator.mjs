// Runs a command in three fresh worktrees of the current repository at once, each with the pinned skills, and prints
// one JSON line a job that records what it ran with.
//
//   node examples/orchestrator.mjs ls .claude/skills/
import { execFile } from 'node:child_process';
import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { place, SkillmountError, status, unplace } from 'skillmount';

const run = promisify(execFile);
const [program = 'true', ...args] = process.argv.slice(2);
const signal = AbortSignal.timeout(120_000);
const scratch = await mkdtemp(join(tmpdir(), 'jobs-'));
const worktrees = ['one', 'two', 'three'].map((name) => join(scratch, name));

async function job(cwd) {
  try {
    const { set, base, skills } = await place({ cwd, signal, onProgress: (event) => console.error(event) });
    const { stdout } = await run(program, args, { cwd, signal });
    const { ok } = await status({ cwd, signal });
    console.log(JSON.stringify({ cwd, set, base, skills, intact: ok, stdout }));
  } catch (error) {
    console.error(error instanceof SkillmountError ? `${error.code}: ${error.message} (${error.hint})` : error);
    process.exitCode = 1;
  } finally {
    await unplace({ cwd });
  }
}

for (const cwd of worktrees) await run('git', ['worktree', 'add', '--detach', cwd]);
await Promise.all(worktrees.map(job));
for (const cwd of worktrees) await run('git', ['worktree', 'remove', '--force', cwd]);
await rm(scratch, { recursive: true });
