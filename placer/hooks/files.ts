// Where git has no hooks in its config, our line goes in files. Planning only reads, so a refusal changes nothing.
import { existsSync, statSync } from 'node:fs';
import { basename, dirname, join, resolve } from 'node:path';
import type { Worktree } from '../../resolver/repository.ts';
import type { Context } from '../../support/context.ts';
import { SkillmountError } from '../../support/error.ts';
import { hasRealParent, isWithin, lstatIfExists, realPath } from '../../support/files.ts';
import { git } from '../../support/git.ts';
import { isWindows } from '../../support/platform.ts';
import { callsScript, type Edit, hasBlock, isInWorktree, readText, removeBlock, SHELL_SHEBANG } from './block.ts';
import { behindPreCommit, findLefthook, huskyFolder, huskyInit, isHuskyHook, LEFTHOOK_RC } from './managers.ts';
import { CALL, EVENTS, SOURCED_CALL } from './script.ts';

/** git applies `core.hooksPath` for us. */
export async function hooksFolder(context: Context, { root }: Worktree): Promise<string> {
  const { stdout } = await git(context, ['rev-parse', '--git-path', 'hooks'], { cwd: root });
  return resolve(root, stdout.toString().replace(/\n$/, ''));
}

/** Whether git, running `hook`, comes to our script. */
export function reachesScript(context: Context, hook: string): boolean {
  if (!isSwitchedOn(hook)) return false;
  if (callsScript(hook)) return true;
  if (!isHuskyHook(hook)) return isSwitchedOn(behindPreCommit(hook)) && callsScript(behindPreCommit(hook));
  const script = join(dirname(hook), '..', basename(hook));
  return existsSync(script) && [script, huskyInit(context)].some(callsScript);
}

/** The edits that make every event in this worktree run our script, now and after a manager's next install. */
export async function planEdits(context: Context, worktree: Worktree): Promise<Edit[]> {
  const hooks = await hooksFolder(context, worktree);
  if (lstatIfExists(hooks)?.isCharacterDevice()) {
    const hint = 'unset it, or run skillmount place after each checkout';
    throw new SkillmountError('conflict', `hooks are turned off here: core.hooksPath is ${hooks}`, hint);
  }
  const husky = huskyFolder(worktree, hooks);
  const edits: Edit[] = [];
  for (const event of EVENTS) {
    const hook = join(hooks, event);
    if (!reachesScript(context, hook) && !isHuskyHook(hook)) {
      const edit = { file: behindPreCommit(hook), line: CALL, isHook: true };
      // husky's own folder is never committed. It is empty in a worktree where husky has not run yet.
      const isProjects = isInWorktree(worktree, hooks) && dirname(hooks) !== husky;
      const obstacle = isProjects ? 'is in a folder of the project' : await findObstacle(context, worktree, edit);
      if (obstacle) throw refusal(context, edit, obstacle);
      edits.push(edit);
    }
    if (husky) edits.push(...(await planHusky(context, worktree, join(husky, event))));
  }
  edits.push(...(await planLefthook(context, worktree)));
  return [...new Map(edits.map((edit) => [edit.file, edit])).values()];
}

async function planHusky(context: Context, worktree: Worktree, script: string): Promise<Edit[]> {
  if (callsScript(script)) return [];
  // An existing script belongs to the project, even if it is not committed yet, so our line goes in husky's init file.
  const edit = lstatIfExists(script) ? { file: huskyInit(context), line: SOURCED_CALL } : { file: script, line: CALL };
  if (callsScript(edit.file)) return [];
  const obstacle = await findObstacle(context, worktree, edit);
  if (obstacle) throw refusal(context, edit, obstacle);
  return [edit];
}

async function planLefthook(context: Context, worktree: Worktree): Promise<Edit[]> {
  const local = findLefthook(context, worktree);
  if (!local || local.runsScript) return [];
  const edit = { file: local.file, line: LEFTHOOK_RC };
  if (local.isFree && !(await findObstacle(context, worktree, edit))) return [edit];
  context.warn(
    'hook',
    `lefthook's next install will drop skillmount's lines; to keep them, add this to its rc file: ${SOURCED_CALL}`,
  );
  return [];
}

async function findObstacle(context: Context, worktree: Worktree, { file, isHook }: Edit): Promise<string | undefined> {
  const stats = lstatIfExists(file);
  if (lstatIfExists(dirname(file))?.isSymbolicLink() || (isInWorktree(worktree, file) && !hasRealParent(file)))
    return 'is in a linked folder';
  if (!stats) return undefined;
  // A hook is never renamed to make room: it may go by its own name, and a manager may overwrite what replaced it.
  if (!stats.isFile()) return 'is a link';
  if (isHook && !isSwitchedOn(file)) return 'is switched off: it is not executable';
  if (isHook && !SHELL_SHEBANG.test(readText(file))) return 'is not a shell script';
  return (await isTracked(context, worktree, file)) ? 'is tracked by git' : undefined;
}

function refusal(context: Context, { file, line, isHook }: Edit, obstacle: string): SkillmountError {
  const lacking = EVENTS.filter((event) => !reachesScript(context, join(dirname(file), event)));
  return new SkillmountError(
    'conflict',
    `${file} ${obstacle}, so skillmount leaves it alone`,
    `use git 2.54 or newer, or have ${isHook ? `it, and any like it of ${lacking.join(', ')},` : 'it'} run this line, then run the command again:\n${line}`,
  );
}

/** Takes our lines out of this worktree's hooks, wherever a manager has moved them. */
export async function removeEdits(context: Context, worktree: Worktree): Promise<void> {
  const hooks = await hooksFolder(context, worktree);
  const { stdout } = await git(context, ['config', '--show-scope', 'core.hooksPath'], {
    cwd: worktree.root,
    accept: [1],
  });
  const isShared = /^(global|system)\t[~/]/.test(stdout.toString());
  const folders = new Set([hooks, join(worktree.commonDir, 'hooks'), huskyFolder(worktree, hooks) ?? hooks]);
  const names = EVENTS.flatMap((event) => [event, `${event}.legacy`, `${event}.old`]);
  const files = [...folders].flatMap((folder) => names.map((name) => join(folder, name)));
  for (const file of files.concat(findLefthook(context, worktree)?.file ?? [])) {
    if (!hasBlock(file)) continue;
    if (isShared && dirname(file) === hooks)
      context.warn('hook', `left our lines in ${file}, which other repositories share`);
    else if (await isTracked(context, worktree, file, '>>> skillmount'))
      context.warn('hook', `left our lines in ${file}, as they are committed`);
    else removeBlock(file);
  }
}

/** Whether any repository tracks `file`, with `text` in it if that is given. */
async function isTracked(context: Context, { commonDir }: Worktree, file: string, text?: string): Promise<boolean> {
  const real = realPath(file);
  if (isWithin(commonDir, real)) return false;
  const args = text ? ['grep', '--cached', '-qF', text] : ['ls-files', '--error-unmatch'];
  return (await git(context, [...args, '--', basename(real)], { cwd: dirname(real), accept: 'any' })).status === 0;
}

/** Windows has no executable bit, and git runs every hook there. */
function isSwitchedOn(hook: string): boolean {
  return existsSync(hook) && (isWindows || (statSync(hook).mode & 0o111) !== 0);
}
