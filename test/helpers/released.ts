// The command as a past release built it, for tests of what its users have stored.
import { execFileSync } from 'node:child_process';
import { existsSync, mkdirSync, mkdtempSync, renameSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { buildSync } from 'esbuild';
import { ROOT } from './world.ts';

const COMMITS = { '0.1.0': '485e3c8' };

/** The path of that release's command, built from this repository's history on first use. */
export function releasedCommand(version) {
  const cache = join(ROOT, 'node_modules/.cache');
  const command = join(cache, `skillmount-${version}.cjs`);
  if (existsSync(command)) return command;
  mkdirSync(cache, { recursive: true });
  const source = mkdtempSync(join(cache, 'release-'));
  execFileSync('sh', ['-c', 'git archive "$0" | tar -x -C "$1"', COMMITS[version], source], { cwd: ROOT });
  const outfile = join(source, 'main.cjs');
  buildSync({
    entryPoints: [join(source, 'cli/main.ts')],
    outfile,
    bundle: true,
    platform: 'node',
    mainFields: ['module', 'main'],
  });
  renameSync(outfile, command);
  rmSync(source, { recursive: true });
  return command;
}

/** Runs a command of that release, which must succeed. */
export function runReleased(world, version, cwd, args) {
  const options = { cwd, env: world.env, encoding: 'utf8' };
  return execFileSync(process.execPath, [releasedCommand(version), ...args.split(' ')], options);
}
