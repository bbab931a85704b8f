// From 2.54 on, git runs hooks that its config names, beside those in the hooks folder. No hook manager touches them.
import { gitVersion, type Worktree } from '../../resolver/repository.ts';
import type { Context } from '../../support/context.ts';
import { git } from '../../support/git.ts';
import { shellCommand } from '../../support/text.ts';
import { CALL, EVENTS } from './script.ts';

const SECTION = 'hook.skillmount';

export async function hasConfigHooks(context: Context): Promise<boolean> {
  return (await gitVersion(context)).isAtLeast(2, 54);
}

export async function addToConfig(context: Context, repository: Worktree): Promise<void> {
  await removeFromConfig(context, repository);
  // The command goes first: git stops at an event that has none.
  const settings = [['command', shellCommand(['sh', '-c', CALL, 'sh'])], ...EVENTS.map((event) => ['event', event])];
  for (const [key, value = ''] of settings)
    await git(context, ['config', '--local', '--add', `${SECTION}.${key}`, value], { cwd: repository.root });
}

export async function removeFromConfig(context: Context, { root: cwd }: Worktree): Promise<void> {
  const found = await git(context, ['config', '--local', '--get', `${SECTION}.command`], { cwd, accept: [1] });
  if (found.status === 0) await git(context, ['config', '--local', '--remove-section', SECTION], { cwd });
}

/** The events for which this git would run our configured hook. */
export async function configuredEvents(context: Context, { root: cwd }: Worktree): Promise<string[]> {
  if (!(await hasConfigHooks(context))) return [];
  const lists = await Promise.all(EVENTS.map((event) => git(context, ['hook', 'list', event], { cwd, accept: 'any' })));
  return EVENTS.filter((_, at) => lists[at]?.stdout.toString().split('\n').includes('skillmount'));
}
