import { join } from 'node:path';
import { openRepository, type Worktree } from '../../resolver/repository.ts';
import type { Context } from '../../support/context.ts';
import { recoverable, SkillmountError } from '../../support/error.ts';
import { unlinkIfExists } from '../../support/files.ts';
import { commandOf } from '../../support/programs.ts';
import { replaceFile } from '../../support/write.ts';
import { upgradeRepository } from '../hiding/upgrade.ts';
import { placeWorktree, warnOf } from '../place.ts';
import { openWorktreesOf } from '../records/files.ts';
import { addBlock, removeExclusions } from './block.ts';
import { addToConfig, hasConfigHooks, removeFromConfig } from './config.ts';
import { equipWorktree } from './equip.ts';
import { hooksFolder, planEdits, removeEdits } from './files.ts';
import { findLefthook } from './managers.ts';
import type { HookOptions } from './run.ts';
import { SOURCED_CALL, scriptFile, sourcedFile, writeScript } from './script.ts';

export interface HookResult {
  /** The post-checkout hook, or git's config where that holds the hooks. */
  hook: string;
  installed: boolean;
}

export async function installHook(context: Context, options: Omit<HookOptions, 'added'>): Promise<HookResult> {
  const repository = await openRepository(context);
  await upgradeRepository(context, repository);
  if (await hasConfigHooks(context)) {
    await addToConfig(context, repository);
    await removeFromFiles(context, repository);
  } else await addToFiles(context, repository);
  writeScript(context, repository, commandOf(options));
  if (repository.root !== repository.commonDir) {
    const { command, followByDefault } = options;
    const placed = await placeWorktree(context, repository, { command, followByDefault }, 'again').catch((cause) => {
      const { code, message, hint } = recoverable(cause);
      throw new SkillmountError(code, `the hooks are installed, but ${message}`, hint, { cause });
    });
    warnOf(context, placed?.problems);
  }
  return { hook: await whereHooksAre(context, repository), installed: true };
}

export async function uninstallHook(context: Context): Promise<HookResult> {
  const repository = await openRepository(context);
  await upgradeRepository(context, repository);
  for (const file of [scriptFile(repository), sourcedFile(repository)]) unlinkIfExists(file);
  await removeFromConfig(context, repository);
  await removeFromFiles(context, repository);
  return { hook: await whereHooksAre(context, repository), installed: false };
}

async function addToFiles(context: Context, repository: Worktree): Promise<void> {
  for (const edit of await planEdits(context, repository)) await addBlock(context, repository, edit);
  if (findLefthook(context, repository)) replaceFile(sourcedFile(repository), `${SOURCED_CALL}\n`);
  for (const worktree of await otherWorktrees(context, repository))
    await equipWorktree({ ...context, warn() {} }, worktree).catch((cause) =>
      context.warn('hook', recoverable(cause).message),
    );
}

async function removeFromFiles(context: Context, repository: Worktree): Promise<void> {
  await removeEdits(context, repository);
  for (const worktree of await otherWorktrees(context, repository))
    await removeEdits({ ...context, warn() {} }, worktree);
  await removeExclusions(context, repository);
}

async function otherWorktrees(context: Context, repository: Worktree): Promise<Worktree[]> {
  return (await openWorktreesOf(context, repository)).filter(({ gitDir }) => gitDir !== repository.gitDir);
}

async function whereHooksAre(context: Context, repository: Worktree): Promise<string> {
  if (await hasConfigHooks(context)) return join(repository.commonDir, 'config');
  return join(await hooksFolder(context, repository), 'post-checkout');
}
