// What `mount` and `unmount` check, and warn of, once the mount has changed.
import { readdir, readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { isDigest, sha256 } from '../../cache/digest.ts';
import { cacheOf, has, pathOf, readSetIndex, readSkillIndex } from '../../cache/layout.ts';
import type { Context } from '../../support/context.ts';
import { SkillmountError } from '../../support/error.ts';
import { realPath } from '../../support/files.ts';
import { count } from '../../support/text.ts';
import type { Placed } from './mount-point.ts';
import { findMount } from './table.ts';

/** Reads through a new mount. Not synchronously, so that a signal is still heard if the mount hangs. */
export async function confirmMount(context: Context): Promise<void> {
  const { mountPoint: root } = context;
  const refuse = (cause: string) =>
    new SkillmountError('mount', `the new mount at ${root} ${cause}`, 'try another --method; links work without one');
  const unreadable = (error: Error) => Promise.reject(refuse(`cannot be read: ${error.message}`));
  const entry = await findMount(context);
  if (!entry) throw refuse('did not appear');
  if (!entry.options.includes('ro')) throw refuse('is not read-only');
  const set = (await readdir(join(root, 'sets')).catch(unreadable)).find(isDigest);
  if (!set) return;
  const index = await readFile(pathOf({ root }, 'index', set)).catch(unreadable);
  if (sha256(index) !== set) throw refuse(`gives wrong bytes for index/${set}`);
}

/** Names the placed skills that hold executables, as far as the local cache knows them. */
export async function warnOfNoexec(context: Context, placed: readonly Placed[]): Promise<void> {
  if (!(await findMount(context))?.options.includes('noexec')) return;
  const cache = cacheOf(context.home);
  const skills = [...new Set(placed.map(({ set }) => set))].flatMap((set) => readSetIndex(cache, set) ?? []);
  const scripted = skills.filter(({ digest }) => readSkillIndex(cache, digest)?.some(({ executable }) => executable));
  if (scripted.length === 0) return;
  const names = [...new Set(scripted.map(({ name }) => name))].sort().join(', ');
  context.warn(
    'mount',
    `the system mounts this noexec, so the scripts of ${names} run only through an interpreter, as in "sh x.sh"; to run them directly: skillmount unmount`,
  );
}

/** Once a remote share is gone, links to the sets that only it had lead nowhere, and agents would not say so. */
export function warnOfStrandedLinks(context: Context, placed: readonly Placed[]): void {
  for (const { root } of placed.filter(({ set }) => !has(cacheOf(context.home), 'sets', set))) {
    context.warn('mount', `the cache lacks the skills of ${root}; run skillmount place there`);
  }
}

/** A link still goes through the mount point that was set when it was placed, and so may miss the new mount. */
export function warnOfBypassingLinks(context: Context, placed: readonly Placed[]): void {
  const { mountPoint } = context;
  const stale = placed.filter((worktree) => realPath(worktree.mountPoint) !== realPath(mountPoint));
  if (stale.length === 0) return;
  context.warn(
    'mount',
    `the links of ${count(stale.length, 'worktree')} do not go through ${mountPoint}; run: skillmount place --all`,
  );
}
