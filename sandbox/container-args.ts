import { join, relative } from 'node:path';
import { withClaim } from '../cache/claims.ts';
import { type PrefixedDigest, prefixed, type SetEntry, setDigest } from '../cache/digest.ts';
import { AREAS, pathOf } from '../cache/layout.ts';
import { hasLitterName } from '../cache/litter.ts';
import { createView } from '../cache/views.ts';
import { setPath } from '../machine/mount/mount-point.ts';
import { openPlacedSet, shownCache } from '../placer/placed-set.ts';
import { openView } from '../placer/view.ts';
import { entriesOf } from '../placer/wanted.ts';
import { writableInHome } from '../placer/writable/folder.ts';
import { openWorktree, type Worktree } from '../resolver/repository.ts';
import type { Context, Options } from '../support/context.ts';
import { SkillmountError } from '../support/error.ts';
import { isWithin, isWritable, listIfExists, realPath } from '../support/files.ts';
import { makeFolder } from '../support/home.ts';
import { HOME_NAMES } from '../support/paths.ts';
import { isWindows } from '../support/platform.ts';
import { replaceFile } from '../support/write.ts';

export interface ContainerOptions extends Options {
  /** Bind the whole cache in place of this worktree's sets. The container can then read every cached skill. */
  store?: boolean;
}

export interface ContainerMount {
  source: string;
  target: string;
  readOnly: boolean;
}

export interface ContainerArgs {
  set: PrefixedDigest;
  /** For `docker run` or `podman run`, before the image's name. */
  args: string[];
  /** The same in parts, for a Compose file or an engine's API. */
  mounts: ContainerMount[];
  env: Record<string, string>;
  workdir: string;
}

export async function containerArgs(context: Context, options: ContainerOptions): Promise<ContainerArgs> {
  if (isWindows) {
    throw new SkillmountError(
      'unsupported',
      "a container cannot have Windows's paths, so the link would dangle in it",
      'run skillmount in WSL, or in the container: skillmount place --from <url>',
    );
  }
  const worktree = await openWorktree(context);
  const skills = await openPlacedSet(context, worktree);
  if (!skills?.length) {
    throw new SkillmountError('not-found', 'no skills are placed in this worktree', 'run: skillmount place');
  }
  const entries = entriesOf(skills);
  const set = setDigest(entries);
  const { root, commonDir } = worktree;
  // These keep the host's paths, since a linked worktree and its git folder name each other by them.
  const project = (isWithin(root, commonDir) ? [root] : [root, commonDir]).map(inPlace);
  const mounts = [
    ...project,
    ...covers(context, worktree, project, options),
    ...writableInHome(context.home, worktree).map(inPlace),
    await withClaim(context, [set], () => skillsMount(context, worktree, entries, options)),
  ];
  const env = {
    SKILLMOUNT_MOUNT_POINT: context.mountPoint,
    // git refuses a repository that another uid owns. This is the variable of `git -c`, which git reads besides any
    // GIT_CONFIG_COUNT that the caller or the image sets.
    GIT_CONFIG_PARAMETERS: `'safe.directory=${worktree.root.replaceAll("'", `'\\''`)}'`,
  };
  if (isWithin('/root', context.mountPoint)) {
    context.warn(
      'sandbox',
      'in most images only root can enter /root; for another uid, move mount_point in the settings',
    );
  }
  const args = [
    ...mounts.flatMap((mount) => ['--mount', formatMount(mount)]),
    ...Object.entries(env).flatMap(([name, value]) => ['--env', `${name}=${value}`]),
    ...['--workdir', worktree.root],
  ];
  return { set: prefixed(set), args, mounts, env, workdir: worktree.root };
}

function inPlace(folder: string): ContainerMount {
  return { source: folder, target: folder, readOnly: false };
}

/** Mounts that hide a home inside the checkout, as in CI. The container would otherwise get the token and the cache. */
function covers(
  context: Context,
  worktree: Worktree,
  project: ContainerMount[],
  options: ContainerOptions,
): ContainerMount[] {
  const [home, mountPoint] = [realPath(context.home), realPath(context.mountPoint)];
  // With `store`, the bind of the cache covers the mount point.
  const folders = Object.entries(options.store || isWithin(home, mountPoint) ? { home } : { home, mountPoint });
  return folders.flatMap(([name, target]) => {
    if (!project.some(({ source }) => isWithin(source, target))) return [];
    if (project.some(({ source }) => source === target)) {
      const hint = 'give it a folder of its own, by SKILLMOUNT_HOME or mount_point, then run: skillmount place';
      throw new SkillmountError('conflict', `${target} cannot be hidden from a container that works in it`, hint);
    }
    const theirs = listIfExists(target).find((entry) => !isOurs(entry));
    if (theirs)
      context.warn(
        'sandbox',
        `the container will not see ${join(target, theirs)}, as skillmount's files lie beside it`,
      );
    const source = join(createView(home, worktree.gitDir).root, 'covers', name);
    const inner = [join(mountPoint, 'sets'), ...writableInHome(home, worktree)];
    const ways = inner.filter((path) => isWithin(target, path)).map((path) => relative(target, path));
    makeCover(source, ways);
    return { source, target, readOnly: true };
  });
}

function isOurs(name: string): boolean {
  return [...Object.values(HOME_NAMES), ...AREAS, '.gitignore'].includes(name) || hasLitterName(name);
}

/**
 * Makes a folder that holds only the ways to the mounts inside it, and hides those from git. A tmpfs will not do:
 * Podman fills one with what it covers, and Docker refuses the option that turns this off.
 */
function makeCover(folder: string, ways: string[]): void {
  for (const way of ['', ...ways]) makeFolder(join(folder, way), 0o755);
  replaceFile(join(folder, '.gitignore'), '*\n', { mode: 0o644 });
}

async function skillsMount(
  context: Context,
  worktree: Worktree,
  skills: SetEntry[],
  { store }: ContainerOptions,
): Promise<ContainerMount> {
  const bind = (source: string, target: string) => ({ source, target, readOnly: true });
  const { home, mountPoint } = context;
  if (store) return bind((await shownCache(context)).root, mountPoint);
  if (isWritable(home)) return bind(realPath(await openView(context, worktree, skills)), join(mountPoint, 'sets'));
  // A read-only home can hold no view, and gains no new set that the container could follow.
  const set = setDigest(skills);
  return bind(pathOf(await shownCache(context), 'sets', set), setPath(context, set));
}

/** `--mount` is one line of CSV. Unlike `--volume` it can spell any path, and never creates a missing source. */
function formatMount({ source, target, readOnly }: ContainerMount): string {
  return ['type=bind', `source=${source}`, `target=${target}`, ...(readOnly ? ['readonly'] : [])]
    .map((field) => (/[",\n]/.test(field) ? `"${field.replaceAll('"', '""')}"` : field))
    .join(',');
}
