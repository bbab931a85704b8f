// Proves placement with the real coding agents: npm run agents [-- <folder to install them in>]
import { spawnSync } from 'node:child_process';
import { homedir } from 'node:os';
import { join, resolve } from 'node:path';
import { findProgram } from '../../support/programs.ts';
import { AGENTS } from './agents.ts';
import { PATH, ROOT } from './world.ts';

const folder = resolve(process.argv[2] ?? join(homedir(), '.cache/skillmount-agents'));
const packages = Object.values(AGENTS).map((agent) => `${agent.package}@${agent.version}`);

requireMachine();
// None of the agents' code runs out here: their install scripts wait for the namespaces.
step('npm', [
  'install',
  '--prefix',
  folder,
  '--ignore-scripts',
  '--save-exact',
  '--no-fund',
  '--no-audit',
  ...packages,
]);
// With a PID namespace, nothing that an agent or a mount starts outlives the run.
const namespaces = ['--net', '--mount', '--pid', '--mount-proc', '--kill-child'];
step('unshare', [...namespaces, process.execPath, join(ROOT, 'scripts/agents/prove.ts'), folder], { PATH });

function requireMachine(): void {
  const [major = 0, minor = 0] = process.versions.node.split('.').map(Number);
  if (major < 22 || (major === 22 && minor < 19))
    fail(`the agents need Node 22.19 or newer, and this is ${process.version}`, 'put a newer Node first on PATH');
  if (process.platform !== 'linux' || process.getuid?.() !== 0)
    fail('the namespaces and mounts need root on Linux', 'run: sudo env "PATH=$PATH" npm run agents');
  const missing = ['git', 'ip', 'unshare', 'mount.davfs'].filter((name) => !findProgram(name, { PATH }));
  if (missing.length > 0) fail(`cannot find ${missing.join(', ')}`, 'install git, iproute2, util-linux and davfs2');
}

function step(program: string, args: string[], env = process.env): void {
  const { status, error } = spawnSync(program, args, { cwd: ROOT, env, stdio: 'inherit' });
  if (error) throw error;
  if (status !== 0) process.exit(1);
}

function fail(message: string, hint: string): never {
  console.error(`error: ${message}\nhint: ${hint}`);
  process.exit(1);
}
