// The post-checkout hook gets a few portable lines, which run a script in the repository's git folder if it is there.
// Only that script names this machine's paths, so the hook may be committed or shared between repositories.

import { existsSync, mkdirSync, renameSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { openRepository, openWorktree, type Worktree } from '../resolver/repository.ts';
import { type Context, expandTilde, type Options, withContext } from '../support/context.ts';
import { SkillmountError } from '../support/error.ts';
import { isWithin, lstatIfExists, readIfExists, unlinkIfExists } from '../support/files.ts';
import { git } from '../support/git.ts';
import { shellCommand, shellQuote } from '../support/text.ts';
import { replaceFile } from '../support/write.ts';
import { placeWorktree } from './place.ts';

const SCRIPT = 'skillmount-hook';
const BLOCK = `# >>> skillmount: place skills after a checkout
skillmount_hook="$(git rev-parse --git-common-dir)/${SCRIPT}"
[ ! -f "$skillmount_hook" ] || sh "$skillmount_hook" "$@" </dev/null || true
# <<< skillmount
`;
const FRESH = `#!/bin/sh\n${BLOCK}`;
/** For a hook that is a link or is not a shell script, and so cannot take our lines. */
const CHAINED = '.before-skillmount';
const WRAPPER = `${FRESH}exec "$0${CHAINED}" "$@"\n`;

export interface HookResult {
  hook: string;
  installed: boolean;
}

/** Makes `git worktree add` and checkouts place by themselves. `command` starts skillmount without PATH. */
export function installHook(options: Options & { command: string[] }): Promise<HookResult> {
  return withContext(options, async (context) => {
    const worktree = await openRepository(context);
    const hook = await hookFile(context, worktree);
    if (lstatIfExists(dirname(hook))?.isCharacterDevice()) {
      throw new SkillmountError(
        'conflict',
        `hooks are turned off here: core.hooksPath is ${dirname(hook)}`,
        'unset it, or run skillmount place after each checkout',
      );
    }
    const stats = lstatIfExists(hook);
    // Bytes pass through latin1 unchanged.
    const text = readIfExists(hook)?.toString('latin1') ?? '';
    if (stats && !(stats.mode & 0o100) && !text.includes(BLOCK)) {
      throw new SkillmountError(
        'conflict',
        `${hook} is switched off: it is not executable`,
        'make it executable or remove it, then run the command again',
      );
    }
    writeScript(context, worktree, options.command);
    if (text.includes(BLOCK)) return { hook, installed: true };

    // Our lines go first, since the hook may end in `exit` or `exec`.
    const firstLine = stats?.isFile() ? /^#!.*\b(ba|da|z|k)?sh\b.*\n/.exec(text)?.[0] : undefined;
    if (stats && !firstLine) renameSync(hook, hook + CHAINED);
    mkdirSync(dirname(hook), { recursive: true });
    writeHook(hook, firstLine ? firstLine + BLOCK + text.slice(firstLine.length) : stats ? WRAPPER : FRESH);
    if (isWithin(worktree.root, hook) && !isWithin(worktree.commonDir, hook)) {
      context.warn(
        `${hook} is in the worktree; commit it so that every worktree has it, or if a hook manager generates it, call skillmount place from that manager's post-checkout. It does nothing in a clone where this command was not run`,
      );
    }
    return { hook, installed: true };
  });
}

export function uninstallHook(options: Options = {}): Promise<HookResult> {
  return withContext(options, async (context) => {
    const worktree = await openRepository(context);
    const hook = await hookFile(context, worktree);
    unlinkIfExists(join(worktree.commonDir, SCRIPT));
    const text = readIfExists(hook)?.toString('latin1') ?? '';
    const { stdout } = await git(context, ['config', '--show-scope', 'core.hooksPath'], { accept: [1] });
    if (!text.includes(BLOCK)) return { hook, installed: false };
    if (/^(global|system)\t[~/]/.test(stdout.toString()))
      context.warn(`left our lines in ${hook}, which other repositories share; here they now do nothing`);
    else if (text === WRAPPER && existsSync(hook + CHAINED)) renameSync(hook + CHAINED, hook);
    else if (text === FRESH) unlinkIfExists(hook);
    else writeHook(hook, text.replace(BLOCK, ''));
    return { hook, installed: false };
  });
}

/** What the hook runs: `place`, except that a repository with nothing to place is no error. */
export function runHook(options: Options = {}): Promise<void> {
  return withContext(options, async (context) => void (await placeWorktree(context, await openWorktree(context), {})));
}

/** git applies `core.hooksPath` for us. */
async function hookFile(context: Context, { root }: Worktree): Promise<string> {
  const { stdout } = await git(context, ['rev-parse', '--git-path', 'hooks'], { cwd: root });
  return resolve(root, stdout.toString().replace(/\n$/, ''), 'post-checkout');
}

/** An editor or orchestrator that runs git may have none of the shell's variables, so those that matter are kept. */
function writeScript({ env }: Context, { commonDir }: Worktree, command: string[]): void {
  const kept = ['SKILLMOUNT_HOME', 'SKILLMOUNT_MOUNT_POINT', 'XDG_DATA_HOME', 'XDG_CONFIG_HOME'].flatMap((name) => {
    const value = env[name];
    return value ? `[ -n "\${${name}-}" ] || export ${name}=${shellQuote(resolve(expandTilde(value, env)))}\n` : [];
  });
  replaceFile(
    join(commonDir, SCRIPT),
    `# Written by skillmount hook install. The third argument is 0 when only files were checked out.\n[ "$3" != 0 ] || exit 0\n${kept.join('')}exec ${shellCommand([...command, 'hook', 'run'])}\n`,
  );
}

function writeHook(hook: string, text: string): void {
  replaceFile(hook, Buffer.from(text, 'latin1'), { mode: (lstatIfExists(hook)?.mode ?? 0o755) & 0o777 });
}
