// Installs the peers, then starts run.ts where there is no network but loopback.
import { execFileSync, spawnSync } from 'node:child_process';
import { chmodSync, mkdtempSync, realpathSync, symlinkSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { removeTree } from '../../support/files.ts';
import { PEERS } from './installers.ts';
import { PATH, ROOT } from './lab.ts';
import { type Plan, parseOptions } from './options.ts';

/** With a PID namespace, no server or mount outlives the run. davfs2 keeps its state in /run and /var/cache. */
const UNSHARE = ['--net', '--mount', '--pid', '--mount-proc', '--kill-child'];
const SET_UP =
  'ip link set lo up && mount -t tmpfs -o mode=755 run /run && mount -t tmpfs -o mode=755 cache /var/cache';

const options = parseOptions();
const scratch = realpathSync(mkdtempSync(join(tmpdir(), 'skillmount-bench-')));
chmodSync(scratch, 0o755);
process.on('exit', () => removeTree(scratch));
// Ctrl-C reaches the run as well. This process stays to remove the scratch folder.
process.on('SIGINT', () => {});

const noIsolation = whyNoIsolation();
const needsPeers = options.only?.some((name) => ['place', 'add', 'real'].includes(name)) ?? true;
if (!noIsolation && needsPeers) installPeers(options.peers ?? join(scratch, 'packages'));
process.exitCode = startRun({ ...options, scratch, noIsolation });

function whyNoIsolation(): string | undefined {
  if (process.platform !== 'linux' || process.getuid?.() !== 0) return 'needs root on Linux';
  const { status } = spawnSync('unshare', [...UNSHARE, 'sh', '-c', SET_UP], { env: { PATH } });
  return status === 0 ? undefined : 'needs unshare, ip and the right to make namespaces';
}

/** None of the peers' code runs out here. */
function installPeers(folder: string): void {
  const packages = PEERS.map((peer) => peer.package);
  const flags = ['--ignore-scripts', '--prefer-offline', '--no-fund', '--no-audit', '--loglevel=error'];
  execFileSync('npm', ['install', '--prefix', folder, ...flags, ...packages], {
    stdio: ['ignore', 'ignore', 'inherit'],
  });
  symlinkSync(folder, join(scratch, 'peers'));
}

function startRun(plan: Plan): number {
  const run = ['--import', 'tsx', 'scripts/bench/run.ts', JSON.stringify(plan)];
  // The shell stays as process 1, to reap the daemons that mounts leave.
  const [program, args] = plan.noIsolation
    ? [process.execPath, run]
    : ['unshare', [...UNSHARE, 'sh', '-c', `${SET_UP} && "$@"; exit`, 'sh', process.execPath, ...run]];
  return spawnSync(program, args, { cwd: ROOT, env: { PATH, TMPDIR: scratch }, stdio: 'inherit' }).status ?? 1;
}
