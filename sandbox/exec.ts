import { existsSync, statSync } from 'node:fs';
import { dirname, join, relative } from 'node:path';
import { withClaim } from '../cache/claims.ts';
import { type Digest, parseDigest } from '../cache/digest.ts';
import { type CacheView, cacheOf } from '../cache/layout.ts';
import { type Placement, type PlaceOptions, placeOrFail, showPlacement, warnOf } from '../placer/place.ts';
import { shownCache } from '../placer/placed-set.ts';
import { readLink, readOwnRecord, recordFile } from '../placer/records/files.ts';
import type { Link } from '../placer/records/format.ts';
import { noteSession } from '../placer/session/running.ts';
import { findShadows } from '../placer/shadows.ts';
import { openView } from '../placer/view.ts';
import { entriesOf } from '../placer/wanted.ts';
import { writableInHome } from '../placer/writable/folder.ts';
import { openWorktree, type Worktree } from '../resolver/repository.ts';
import { announcedShares } from '../support/address.ts';
import type { Context } from '../support/context.ts';
import { ignoring, MISSING, SkillmountError, UNWRITABLE } from '../support/error.ts';
import { hasRealParent, isWithin, realPath, unlinkIfExists } from '../support/files.ts';
import { makeFolder } from '../support/home.ts';
import { inHome } from '../support/paths.ts';
import { commandOf } from '../support/programs.ts';
import { secretsOf } from '../support/token.ts';
import type { Sandbox } from './arguments.ts';
import { findBubblewrap, runSandboxed } from './bubblewrap.ts';
import { guardedPaths } from './guarded.ts';

export interface ExecOptions extends Omit<PlaceOptions, 'command'> {
  /** The program and its arguments. It gets this process's standard input and output. An abort sends it SIGTERM. */
  command: string[];
  /** What `command` is for `place`. */
  selfCommand?: readonly string[];
  /** Told the command's process id. */
  onStart?: (pid: number) => void;
}

export interface Executed {
  /** 128 + n after signal n. */
  exitCode: number;
  placement: Placement;
  /** The links that the command removed or replaced. Each is also a warning. */
  changedLinks: string[];
}

interface Subject {
  worktree: Worktree;
  set: Digest | null;
  view: CacheView;
  /** The global skills that would be loaded in place of placed ones. */
  shadows: string[];
  /** How the hooks start skillmount. */
  self: readonly string[];
}

export async function exec(context: Context, options: ExecOptions): Promise<Executed> {
  const { command, onStart } = options;
  if (!Array.isArray(command))
    throw new SkillmountError('usage', 'the command is not a list', "write it as ['program', 'argument']");
  if (!command[0]) throw new SkillmountError('usage', 'there is no command to run', 'as in: skillmount exec -- claude');
  findBubblewrap(context);
  const worktree = await openWorktree(context);
  checkApart(context, worktree);
  const placed = await placeOrFail(context, worktree, { ...options, command: options.selfCommand }, 'again');
  // A global skill with a pin's name is hidden, so that the pin wins. One that leads into the worktree stays visible.
  const shadows = findShadows(context, placed)
    .map(({ path }) => path)
    .filter((path) => !isWithin(worktree.root, realPath(path)));
  const problems = placed.problems.filter(
    ({ message }) => !shadows.some((path) => message.startsWith(`${path} differs`)),
  );
  warnOf(context, problems);
  const placement = showPlacement({ ...placed, problems });
  const set = placement.set && parseDigest(placement.set);
  // A program that has bundled the library has no command of ours to guard.
  const self = ignoring(['MODULE_NOT_FOUND'], () => commandOf({ command: options.selfCommand })) ?? [];
  const subject = { worktree, set, shadows, self, view: await shownCache(context) };
  const findChanges = noteLinks(context, worktree, placement.links);
  // The address of a share can hold a token too.
  const { SKILLMOUNT_TOKEN: _token, SKILLMOUNT_FROM: _from, ...inherited } = context.env;
  const env = { ...inherited, SKILLMOUNT_HOME: context.home, PWD: context.cwd };

  // An agent's own hook cannot reach the home from the sandbox, so its session is noted here.
  const session = noteSession(worktree, process.pid);
  const exitCode = await withClaim(context, set ? [set] : [], async () => {
    const sets = await openView(context, worktree, entriesOf(placement.skills));
    return runSandboxed(context, sandboxFor(context, subject, sets), { command, env, onStart });
  }).finally(() => ignoring(UNWRITABLE, () => hasRealParent(session) && unlinkIfExists(session)));
  return { exitCode, placement, changedLinks: findChanges() };
}

function checkApart(context: Context, { root, commonDir }: Worktree): void {
  for (const folder of [context.home, context.mountPoint, secretsOf(context)]) {
    if (![root, commonDir].some((path) => isWithin(realPath(folder), path))) continue;
    throw new SkillmountError(
      'conflict',
      `the repository is inside ${folder}, which exec hides from the command`,
      'give skillmount a folder of its own, or move the repository',
    );
  }
}

function sandboxFor(context: Context, { worktree, set, view, shadows, self }: Subject, sets: string): Sandbox {
  const { cwd, home, mountPoint, settingsFile } = context;
  const cache = cacheOf(home);
  // The home is replaced by an empty folder, so a link within it must not be resolved.
  const inside = (path: string) => (isWithin(home, path) ? join(realPath(home), relative(home, path)) : realPath(path));
  const shown: Sandbox['shown'] = [{ source: sets, target: join(inside(mountPoint), 'sets') }];
  if (set) shown.push({ source: join(sets, set), target: join(inside(cache.root), 'sets', set) });
  for (const path of writableInHome(home, worktree)) shown.push({ source: path, target: path, writable: true });
  // The sandbox can hide or guard only a folder that exists.
  for (const folder of [mountPoint, dirname(settingsFile)]) ignoring(UNWRITABLE, () => makeFolder(folder, 0o755));
  // A share on a socket may ask for no token, so the socket is hidden.
  const sockets = announcedShares(home).flatMap(({ url }) => url.match(/^unix:(.+)/)?.[1] ?? []);
  return {
    cwd,
    hidden: [home, secretsOf(context), mountPoint, dirname(cache.root), view.root, ...sockets, ...shadows],
    mark: inHome(realPath(home), 'hiddenMark'),
    ...guardedPaths(context, worktree, self),
    writable: [worktree.root, worktree.commonDir, worktree.gitDir],
    shown,
  };
}

/** Gives a function that warns of each link that has since changed other than by a placement, and lists them. */
function noteLinks(context: Context, worktree: Worktree, before: readonly Link[]): () => string[] {
  const { home, warn } = context;
  const homeNow = () => ignoring(MISSING, () => statSync(home, { bigint: true }).ino);
  const [homeBefore, wasRecorded] = [homeNow(), existsSync(recordFile(context, worktree))];
  return () => {
    if (homeNow() !== homeBefore) {
      warn('sandbox', `${home} was moved or replaced while the command ran; put it back, then run: skillmount status`);
      return before.map(({ path }) => path);
    }
    const expected = wasRecorded ? (readOwnRecord(context, worktree)?.links ?? []) : before;
    return expected.flatMap(({ path, target }) => {
      const absolute = join(worktree.root, path);
      const actual = ignoring(['EACCES', 'ELOOP'], () => readLink(absolute));
      if (actual === target || before.some((link) => link.path === path && link.target === actual)) return [];
      const change = actual
        ? `pointed ${path} at ${actual}`
        : `${existsSync(absolute) ? 'replaced' : 'removed'} the link ${path}`;
      warn('sandbox', `the command ${change}; skillmount status says how to mend it`);
      return path;
    });
  };
}
