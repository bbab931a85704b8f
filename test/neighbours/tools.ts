// The real tools that the tests run. They have a package of their own, so that building skillmount does not need them.
import { execSync } from 'node:child_process';
import { copyFileSync, existsSync, mkdtempSync, renameSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';

const HERE = fileURLToPath(new URL('.', import.meta.url));

/** The `node_modules` that holds them. Importing this file installs them if they are missing. */
export const TOOLS = join(HERE, 'node_modules');
export const TOOLS_BIN = join(TOOLS, '.bin');

if (!existsSync(TOOLS)) install();

/** Test files start at the same time, so each installs aside and the first to finish renames its copy in. */
function install() {
  const aside = mkdtempSync(join(HERE, '.installing-'));
  try {
    for (const name of ['package.json', 'package-lock.json']) copyFileSync(join(HERE, name), join(aside, name));
    // lefthook's install script would put its hooks into this repository.
    execSync('npm ci --include=dev --ignore-scripts --no-audit --no-fund --loglevel=error', { cwd: aside });
    renameSync(join(aside, 'node_modules'), TOOLS);
  } catch (error) {
    if (!existsSync(TOOLS)) throw error;
  } finally {
    rmSync(aside, { recursive: true, force: true });
  }
}
