import { spawnSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { findProgram } from '../../support/programs.ts';

/** The absolute path of a system tool, which may be outside a user's PATH. */
export function tool(name) {
  return findProgram(name, process.env, ['/usr/sbin', '/sbin']);
}

const CONDITIONS = {
  root: () => process.getuid?.() === 0,
  '/dev/fuse': () => existsSync('/dev/fuse'),
  namespaces: () => spawnSync('unshare', ['-m', '-n', 'true']).status === 0,
};

/** Test options that skip, with the reason, unless every tool and condition named is there. */
export function needs(...names) {
  const missing = names.filter((name) => !(CONDITIONS[name] ? CONDITIONS[name]() : tool(name)));
  return { skip: missing.length > 0 && `needs ${missing.join(', ')}` };
}
