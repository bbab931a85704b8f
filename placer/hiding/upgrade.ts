import { existsSync } from 'node:fs';
import { join } from 'node:path';
import type { Worktree } from '../../resolver/repository.ts';
import type { Context } from '../../support/context.ts';
import { readIfExists } from '../../support/files.ts';
import { gitFoldersOf, stateFolder } from '../records/files.ts';

/** Called first by every operation that changes a repository. The caller holds no worktree's mutex. */
export async function upgradeRepository(context: Context, repository: Worktree): Promise<void> {
  if (needsUpgrade(repository)) await (await import('./migrate.ts')).migrateRepository(context, repository);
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
