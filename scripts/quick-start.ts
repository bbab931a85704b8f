// The main job from start to end, in a scratch folder with a home of its own. Nothing outside that folder is touched.
import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, mkdtempSync, realpathSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { removeTree } from '../support/files.ts';
import { shellCommand } from '../support/text.ts';

const scratch = realpathSync(mkdtempSync(join(tmpdir(), 'skillmount-')));
process.on('exit', () => removeTree(scratch));
const [project, job, home] = [join(scratch, 'project'), join(scratch, 'job'), join(scratch, 'home')];
const command = resolve('dist/cli/main.cjs');
const env = {
  PATH: process.env.PATH,
  HOME: scratch,
  SKILLMOUNT_HOME: home,
  GIT_AUTHOR_NAME: 'Quick start',
  GIT_COMMITTER_NAME: 'Quick start',
  EMAIL: 'quick-start@example.invalid',
};

function show(cwd: string, program: string, ...args: string[]): void {
  console.log(`\n$ ${shellCommand([program, ...args])}`);
  const [file, ...rest] = program === 'skillmount' ? [process.execPath, command, ...args] : [program, ...args];
  execFileSync(file, rest, { cwd, env, stdio: 'inherit' });
}

mkdirSync(project);
show(project, 'git', 'init', '--quiet', '--initial-branch=main');
show(project, 'skillmount', 'add', resolve('examples/skills'), '--all');
show(project, 'git', 'add', '--all');
show(project, 'git', 'commit', '--quiet', '--message', 'Pin skills');
show(project, 'git', 'worktree', 'add', '--quiet', job);
show(job, 'skillmount', 'place');
show(job, 'git', 'status');
console.log(`\nThe skills are at ${join(job, '.claude', 'skills')}`);
console.log(`To use this cache from another terminal: export SKILLMOUNT_HOME=${shellCommand([home])}`);
show(job, 'skillmount', 'token');

console.log('\n$ skillmount serve --listen 127.0.0.1:0    # Ctrl-C stops it and removes the scratch folder');
const server = spawn(process.execPath, [command, 'serve', '--listen', '127.0.0.1:0'], { env, stdio: 'inherit' });
for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP'] as const) process.on(signal, () => server.kill());
const [code] = await once(server, 'exit');
process.exitCode = code ?? 0;
