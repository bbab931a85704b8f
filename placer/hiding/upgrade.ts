import { existsSync } from 'node:fs';
import { join } from 'node:path';
import type { Worktree } from '../../resolver/repository.ts';
import type { Context } from '../../support/context.ts';
import { readIfExists } from '../../support/files.ts';
import { gitFoldersOf, stateFolder } from '../records/files.ts';

/** The repository that each call has last found to be current, so that `place --all` does not look again for every worktree. */
const current = new WeakMap<Context, string>();

/** Called first by every operation that changes a repository. The caller holds no worktree's mutex. */
export async function upgradeRepository(context: Context, repository: Worktree): Promise<void> {
  if (current.get(context) === repository.commonDir) return;
  if (needsUpgrade(repository)) await (await import('./migrate.ts')).migrateRepository(context, repository);
  current.set(context, repository.commonDir);
}

/** Whether 0.1.0 has placed in this repository. It starts no git, since it is asked at every placement. */
export function needsUpgrade(repository: Worktree): boolean {
  const hasInclude = (config = '') => /path = "?(worktrees\/[^/]+\/)?skillmount\/config\b/.test(config);
  const config = readIfExists(join(repository.commonDir, 'config'))?.toString() ?? '';
  if (hasInclude(config) || existsSync(join(stateFolder(repository), 'exclude'))) return true;
  const ownConfigs = /worktreeconfig/i.test(config) ? gitFoldersOf(repository) : [];
  return ownConfigs
    .map((gitDir) => join(gitDir, 'config.worktree'))
    .some((file) => existsSync(file) && hasInclude(readIfExists(file)?.toString()));
}
