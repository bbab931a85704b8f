// Switching our exclude file on for one worktree, through an include that only that worktree's git reads.
import { basename, dirname, join, relative, resolve } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Worktree } from '../resolver/repository.ts';
import { type Context, userHome, xdgFolder } from '../support/context.ts';
import { SkillmountError } from '../support/error.ts';
import { lstatIfExists, slashed, unlinkIfExists } from '../support/files.ts';
import { git, gitFailure } from '../support/git.ts';
import { stateFolder } from './records.ts';

export interface Setting {
  file: string;
  key: string;
  value: string;
}

/** The settings that decide what is ignored, in the order that git reads them. */
export async function readGitConfig(context: Context, cwd: string): Promise<Setting[]> {
  const keys = String.raw`^(core\.excludesfile|extensions\.worktreeconfig|include(if\..*)?\.path)$`;
  const { stdout } = await git(context, ['config', '-z', '--show-origin', '--type=path', '--get-regexp', keys], {
    cwd,
    accept: [1],
  });
  return Array.from(
    stdout.toString().matchAll(/([^\0]*)\0([^\0\n]*)\n?([^\0]*)\0/g),
    ([, origin = '', key = '', value = '']) => ({
      file: resolve(cwd, origin.replace(/^file:/, '')),
      key,
      value,
    }),
  );
}

/** The user's own global ignore file, which ours shadows. */
export function userIgnoreFile(context: Context, { root }: Worktree, config: readonly Setting[]): string | undefined {
  const theirs = config.findLast(isUsersExcludes);
  if (!theirs) return join(xdgFolder(context.env, 'CONFIG'), 'git', 'ignore');
  return theirs.value ? resolve(root, theirs.value) : undefined;
}

/** The files in which an edit could change which ignore file is the user's. */
export function configFiles(context: Context, { commonDir, gitDir }: Worktree, config: readonly Setting[]): string[] {
  const { env } = context;
  const global = [
    env.GIT_CONFIG_GLOBAL ?? join(userHome(env), '.gitconfig'),
    join(xdgFolder(env, 'CONFIG'), 'git', 'config'),
  ];
  const included = config
    .filter(({ key }) => key.startsWith('include'))
    .map(({ file, value }) => resolve(dirname(file), value))
    .filter((file) => !isOurs(file));
  return [...global, ...included, join(commonDir, 'config'), join(gitDir, 'config.worktree')];
}

const [ENTRY, UNMOVED] = ['config', 'unmoved.config'];
export const OWN_CONFIG_FILES = [ENTRY, UNMOVED];

/** The files in our folder, each before any that includes it, which make git ignore what `excludeFile` says. */
export function ownConfig({ root, gitDir, commonDir }: Worktree, excludeFile: string): [name: string, text: string][] {
  const quoted = (text: string) => `"${text.replace(/["\\]/g, '\\$&')}"`;
  const setting = (file: string) => `[core]\n\texcludesFile = ${quoted(slashed(file))}\n`;
  // A path that leads nowhere would still shadow the user's rules, so the absolute one lapses if the repository moves.
  const whileUnmoved = `[includeIf ${quoted(`gitdir:${literal(gitDir)}`)}]\n\tpath = ${UNMOVED}\n`;
  // git reads a relative one from wherever it runs, which is usually the root. A main checkout falls back on that.
  const fallback = gitDir === commonDir ? setting(relative(root, excludeFile)) : '';
  return [
    [UNMOVED, setting(excludeFile)],
    [ENTRY, fallback + whileUnmoved],
  ];
}

/** Includes the worktree's own config file, once, and after any setting of the user's that would outrank it. */
export async function addInclude(context: Context, worktree: Worktree, config: readonly Setting[]): Promise<void> {
  // The extension is never turned on here: it breaks bare repositories, submodules and go-git.
  const perWorktree = config.some(
    ({ key, value }) => key === 'extensions.worktreeconfig' && /^(true|yes|on|1)$/i.test(value),
  );
  const include = perWorktree ? worktreeInclude(worktree) : commonInclude(worktree);
  const at = config.findLastIndex((setting) => isSame(setting, include));
  if (at > config.findLastIndex(isUsersExcludes)) return;
  if (at >= 0) await writeConfig(context, include, ['--unset-all', include.key]);
  await writeConfig(context, include, ['--replace-all', include.key, include.value]);
}

/** Without `config`, the worktree is gone, and only the entry in the common config can be left. */
export async function removeInclude(context: Context, worktree: Worktree, config?: readonly Setting[]): Promise<void> {
  const [common, own] = [commonInclude(worktree), worktreeInclude(worktree)];
  for (const include of config
    ? [common, own].filter((one) => config.some((setting) => isSame(setting, one)))
    : [common]) {
    await writeConfig(context, include, ['--unset-all', include.key]);
    if (include === own && lstatIfExists(own.file)?.size === 0) unlinkIfExists(own.file);
  }
}

/** The condition and the path are both relative, so they hold when the repository is moved or mounted elsewhere. */
function commonInclude(worktree: Worktree): Setting {
  const { gitDir, commonDir } = worktree;
  // A submodule's git folder is not called .git, and one of its linked worktrees may well have its name.
  const tail = basename(gitDir) === '.git' ? '.git' : relative(dirname(dirname(gitDir)), gitDir);
  const pattern = gitDir === commonDir ? `**/${literal(tail)}` : `./${literal(relative(commonDir, gitDir))}`;
  return {
    file: join(commonDir, 'config'),
    key: `includeif.gitdir:${pattern}.path`,
    value: slashed(relative(commonDir, join(stateFolder(worktree), ENTRY))),
  };
}

/** `git worktree add` copies this file. In the copy the relative path leads to nothing, which git ignores. */
function worktreeInclude({ gitDir }: Worktree): Setting {
  return { file: join(gitDir, 'config.worktree'), key: 'includeif.gitdir:**.path', value: `skillmount/${ENTRY}` };
}

async function writeConfig(
  context: Context,
  { file }: Setting,
  [action = '', key = '', ...value]: string[],
): Promise<void> {
  const args = ['config', '--file', file, action, key.replace('includeif', 'includeIf'), ...value];
  for (
    const deadline = Date.now() + 10_000;
    ;
    await sleep(5 + Math.random() * 45, undefined, { signal: context.signal })
  ) {
    // Detached, it finishes even if our process group is killed, and so leaves no config.lock behind.
    const result = await git(context, args, { cwd: dirname(file), accept: 'any', detached: true });
    // 5: there was nothing to unset.
    if (result.status === 0 || result.status === 5) return;
    if (!/could not lock.*File exists/.test(result.stderr)) throw gitFailure(result, dirname(file));
    if (Date.now() > deadline)
      throw new SkillmountError('git', `${file} stays locked`, `if no git is running, remove ${file}.lock`);
  }
}

/** A pattern that matches this path alone. */
function literal(path: string): string {
  return slashed(path).replace(/[*?[\\]/g, '\\$&');
}

function isSame(a: Setting, b: Setting): boolean {
  return a.key === b.key && a.value === b.value;
}

function isUsersExcludes({ key, file }: Setting): boolean {
  return key === 'core.excludesfile' && !isOurs(file);
}

function isOurs(file: string): boolean {
  return OWN_CONFIG_FILES.some((name) => slashed(file).endsWith(`/skillmount/${name}`));
}
