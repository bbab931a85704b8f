// Proves placement with the real coding agents: npm run agents [-- [--only <pattern>] [<folder to install them in>]]
import { homedir } from 'node:os';
import { join, resolve } from 'node:path';
import { parseArgs } from 'node:util';
import { AGENTS } from './agents.ts';
import { fail, installPackages, requireMachine, runIsolated } from './isolate.ts';
import { fetchPlugin } from './plugins.ts';
import { PATH, ROOT } from './world.ts';

const { values, positionals } = parseArgs({ options: { only: { type: 'string' } }, allowPositionals: true });
const folder = resolve(positionals[0] ?? join(homedir(), '.cache/skillmount-agents'));
const packages = Object.values(AGENTS).map((agent) => `${agent.package}@${agent.version}`);

const [major = 0, minor = 0] = process.versions.node.split('.').map(Number);
if (major < 22 || (major === 22 && minor < 19))
  fail(`the agents need Node 22.19 or newer, and this is ${process.version}`, 'put a newer Node first on PATH');
requireMachine(
  'agents',
  ['git', 'ip', 'unshare', 'setpriv', 'sudo', 'mount.davfs'],
  'install git, iproute2, util-linux, sudo and davfs2',
);
installPackages(folder, packages);
fetchPlugin(folder);
runIsolated([process.execPath, join(ROOT, 'scripts/agents/prove.ts'), folder, values.only ?? ''], { PATH });
