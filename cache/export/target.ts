// An export appears only once it is whole, and never replaces anything. Since it is reproducible, finding the very
// same export there is success: an init container that is started again meets its own work.
import { chmodSync, lstatSync, mkdirSync, mkdtempSync, readdirSync, readFileSync, renameSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { SkillmountError } from '../../support/error.ts';
import { listIfExists, lstatIfExists, realPath, removeIfEmpty, removeInSteps } from '../../support/files.ts';
import { paced } from '../../support/pause.ts';

export const STAGE = '.skillmount-export-';

/** Lets `fill` write into a folder, whose content then becomes that of `target`. */
export async function exportFolder<T>(target: string, fill: (folder: string) => Promise<T>): Promise<T> {
  const folder = realPath(target);
  if (lstatIfExists(folder)?.isDirectory() === false) throw occupied(target);
  const made = mkdirSync(folder, { recursive: true });
  try {
    if (made) chmodSync(folder, 0o755);
    // The stage is inside the folder, because a volume cannot be renamed over and its parent is seldom writable.
    return await withStage(folder, async (stage) => {
      const result = await fill(stage);
      const present = readdirSync(folder).filter((name) => name !== 'lost+found' && !name.startsWith(STAGE));
      if (!present.every((name) => isSame(join(stage, name), join(folder, name)))) throw occupied(target);
      for (const name of readdirSync(stage)) {
        if (!present.includes(name)) renameSync(join(stage, name), join(folder, name));
      }
      // This also removes the stages that killed exports left.
      for (const name of listIfExists(folder))
        if (name.startsWith(STAGE)) await paced(removeInSteps(join(folder, name)));
      return result;
    });
  } finally {
    if (made) removeIfEmpty(folder);
  }
}

/** Lets `fill` write a file, which then becomes `target`. */
export function exportFile(target: string, fill: (file: string) => Promise<void>): Promise<void> {
  mkdirSync(dirname(target), { recursive: true });
  return withStage(dirname(target), async (stage) => {
    const file = join(stage, basename(target));
    await fill(file);
    if (!lstatIfExists(target)) renameSync(file, target);
    else if (!isSame(file, target)) throw occupied(target);
  });
}

async function withStage<T>(parent: string, action: (stage: string) => Promise<T>): Promise<T> {
  const stage = mkdtempSync(join(parent, STAGE));
  try {
    return await action(stage);
  } finally {
    await paced(removeInSteps(stage));
  }
}

function isSame(ours: string, theirs: string): boolean {
  const [a, b] = [lstatIfExists(ours), lstatSync(theirs)];
  if (a?.isFile() && b.isFile()) {
    return (
      a.size === b.size && (a.mode & 0o100) === (b.mode & 0o100) && readFileSync(ours).equals(readFileSync(theirs))
    );
  }
  if (!(a?.isDirectory() && b.isDirectory())) return false;
  const names = readdirSync(theirs);
  return (
    names.length === readdirSync(ours).length && names.every((name) => isSame(join(ours, name), join(theirs, name)))
  );
}

function occupied(target: string): SkillmountError {
  return new SkillmountError(
    'conflict',
    `${target} already holds something other than this export`,
    'give a new path, or an empty folder',
  );
}
