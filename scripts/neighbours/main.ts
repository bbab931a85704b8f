// Runs every test of neighbouring tools, the slow ones too: npm run neighbours [-- <options of node --test>]
import { existsSync, mkdtempSync, rmSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { AGENTS } from '../agents/agents.ts';
import { installPackages, requireMachine, runIsolated, step } from '../agents/isolate.ts';
import { PATH } from '../agents/world.ts';

const NEXT = ['next@16.5.3', 'react@19.3.1', 'react-dom@19.3.1', 'tailwindcss@4.3.5', '@tailwindcss/postcss@4.3.5'];
/** `npm test` uses the system's, which are older. */
const FROM_CONDA = { oldest: ['git=2.31'], newest: ['git', 'git-lfs', 'hatchling', 'pygit2'] };

const folder = join(homedir(), '.cache/skillmount-neighbours');
const claude = AGENTS['claude-code'];

requireMachine('neighbours', ['ip', 'unshare', 'micromamba'], 'install iproute2, util-linux and micromamba');
step(process.execPath, ['--import', 'tsx', 'test/neighbours/tools.ts']);
installPackages(join(folder, 'next'), NEXT);
installPackages(join(folder, 'claude'), [`${claude.package}@${claude.version}`]);
for (const [name, packages] of Object.entries(FROM_CONDA)) {
  const prefix = join(folder, name);
  if (!existsSync(prefix)) step('micromamba', ['create', '-y', '-q', '-p', prefix, '-c', 'conda-forge', ...packages]);
}

// On the same disk as Next, so that each project can have it as hard links.
const scratch = mkdtempSync(join(folder, 'scratch-'));
process.on('exit', () => rmSync(scratch, { recursive: true, force: true }));
const script = `ip link set lo up && npm rebuild --offline --prefix "$INSTALLED/claude" ${claude.package} &&
  node --import tsx --test --test-concurrency=2 --test-reporter=spec "$@" test/neighbours/*.test.ts test/neighbours/slow/*.test.ts`;
runIsolated(['sh', '-c', script, 'sh', ...process.argv.slice(2)], {
  PATH: `${folder}/newest/bin:${folder}/claude/node_modules/.bin:${PATH}`,
  HOME: scratch,
  TMPDIR: scratch,
  INSTALLED: folder,
});
