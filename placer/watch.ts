import { EventEmitter, once } from 'node:events';
import { existsSync } from 'node:fs';
import { basename, join, resolve } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { watch as watchFiles } from 'chokidar';
import { walkLayers } from '../resolver/layer/layers.ts';
import { PROJECT_PATHS } from '../resolver/project/read.ts';
import { openWorktree, type Worktree } from '../resolver/repository.ts';
import { LITTER } from '../resolver/source/folder.ts';
import type { Context } from '../support/context.ts';
import { hasCode, recoverable, SkillmountError } from '../support/error.ts';
import { isWithin } from '../support/files.ts';
import { type Placement, type PlaceOptions, placeOrFail, placeWorktree, showPlacement } from './place.ts';
import { readRecord, stateFolder } from './records/files.ts';
import { layersOf } from './wanted.ts';

/** How long files must rest before they are read. Editors save in several steps. */
const QUIET_MS = 150;
/** No file changes when a source comes back, so a failure is tried again: soon at first, and then ever more rarely. */
const RETRY_MS = { first: 1000, longest: 60_000 };

export interface WatchOptions extends PlaceOptions {
  /** Called for the first placement, once changes are being watched, and for each that differs from the one before. */
  onPlaced?(placement: Placement): void;
  /** Called when placing again fails. The last good set stays, and it is tried again. Default: a warning. */
  onError?(error: SkillmountError): void;
}

export async function watch(context: Context, options: WatchOptions): Promise<void> {
  const { signal } = options;
  const { onPlaced = () => {}, onError = ({ message }) => context.warn('watch', message) } = options;
  const worktree = await openWorktree(context);
  let last = showPlacement(await placeOrFail(context, worktree, options, 'again'));
  const layers = layersOf(context, worktree, readRecord(context, worktree)?.record.remembered ?? {});
  const changes = new EventEmitter();
  // Whatever happened before the watcher was ready counts as a change.
  let changedAt = 1;
  const noteChange = () => {
    changedAt = Date.now();
    changes.emit('change');
  };
  let failure: { message: string; wait: number; retry?: NodeJS.Timeout } | undefined;
  let unwatched = await leftOutFolders(context, worktree, layers);
  const watcher = watchPaths(worktree, layers, (path) => unwatched.includes(path))
    .on('error', (error) => context.warn('watch', `cannot watch for changes: ${error}`))
    .on('all', noteChange);
  try {
    await new Promise<void>((ready) => watcher.once('ready', ready));
    onPlaced(last);
    for (;;) {
      if (changedAt === 0) await once(changes, 'change', { signal });
      while (Date.now() - changedAt < QUIET_MS) await sleep(QUIET_MS - (Date.now() - changedAt), undefined, { signal });
      changedAt = 0;
      clearTimeout(failure?.retry);
      if (!existsSync(stateFolder(worktree)))
        return context.warn('watch', `stopped watching: ${worktree.root} is no longer placed`);
      try {
        checkNoneHalfSaved(last);
        const before = unwatched;
        unwatched = await leftOutFolders(context, worktree, layers);
        for (const path of before) if (!unwatched.includes(path)) watcher.add(path);
        // The first placement remembered the base. Naming HEAD again would move it to the current commit.
        const record = await placeWorktree(context, worktree, { ...options, base: undefined, reset: false }, 'hook');
        const placement = record ? showPlacement(record) : last;
        if (contentsOf(placement) !== contentsOf(last)) onPlaced(placement);
        last = placement;
        const [problem] = placement.problems.filter(({ check }) => check === 'layer');
        if (problem) throw new SkillmountError('invalid-skill', problem.message, problem.hint);
        failure = undefined;
      } catch (cause) {
        const error = recoverable(cause);
        if (error.message !== failure?.message) onError(error);
        const wait = failure ? Math.min(2 * failure.wait, RETRY_MS.longest) : RETRY_MS.first;
        // Content that was refused would be downloaded and refused again.
        const isFinal = hasCode(error, 'integrity', 'limit', 'invalid-skill');
        failure = { message: error.message, wait, retry: isFinal ? undefined : setTimeout(noteChange, wait) };
      }
    }
  } finally {
    clearTimeout(failure?.retry);
    await watcher.close();
  }
}

function contentsOf(placement: Placement): string {
  return JSON.stringify({ ...placement, problems: undefined });
}

/**
 * The folders that a layer leaves out are not watched, since one `.venv` could use up the system's watches. A file that
 * is left out stays watched, since a change of its mode can bring it in.
 */
async function leftOutFolders(context: Context, worktree: Worktree, layers: string[]): Promise<string[]> {
  const skills = await walkLayers({ ...context, warn() {} }, worktree, layers, () => {});
  return skills.flatMap(({ path, leftOut }) => leftOut.flatMap((one) => (one.isFolder ? join(path, one.path) : [])));
}

function watchPaths({ root, commonDir }: Worktree, layers: string[], isLeftOut: (path: string) => boolean) {
  const refs = ['refs', 'packed-refs', 'reftable'].map((name) => join(commonDir, name));
  const projectFiles = PROJECT_PATHS.map((path) => join(root, path));
  const ignored = (path: string) => {
    if (isWithin(commonDir, path)) return path !== commonDir && !refs.some((ref) => isWithin(ref, path));
    return (LITTER.has(basename(path)) && !layers.includes(path)) || isLeftOut(resolve(path));
  };
  return watchFiles([...layers, commonDir, ...projectFiles.filter(existsSync)], {
    ignored,
    ignoreInitial: true,
    atomic: false,
  });
}

/** Some editors delete a file before they write it. A skill is taken out only when its folder goes. */
function checkNoneHalfSaved({ skills }: Placement): void {
  const cut = skills.find(
    ({ origin, path }) => origin === 'layer' && existsSync(path) && !existsSync(join(path, 'SKILL.md')),
  );
  if (cut)
    throw new SkillmountError(
      'invalid-skill',
      `${cut.path} has lost its SKILL.md`,
      'save it, or remove the whole folder',
    );
}
