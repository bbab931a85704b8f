import { prefixed, setDigest } from '../cache/digest.ts';
import { pathOf } from '../cache/store.ts';
import { openWorktree, type Worktree } from '../resolver/repository.ts';
import { type Context, type Options, withContext } from '../support/context.ts';
import { SkillmountError } from '../support/error.ts';
import { isWithin, realPath } from '../support/files.ts';
import { isWindows } from '../support/platform.ts';
import { entriesOf } from './contents.ts';
import { setPath } from './mount/mount-point.ts';
import { openPlacedSet, shownStore } from './placed-set.ts';

export interface ContainerOptions extends Options {
  /** Bind the whole store, so that the container follows later placements. It can then read every cached skill. */
  store?: boolean;
}

export interface ContainerMount {
  /** Null for an empty tmpfs. */
  source: string | null;
  target: string;
  readOnly: boolean;
}

export interface ContainerArgs {
  set: string;
  /** For `docker run` or `podman run`, before the image's name. */
  args: string[];
  /** The same in parts, for a Compose file or an engine's API. */
  mounts: ContainerMount[];
  env: Record<string, string>;
  workdir: string;
}

/** What a container needs to see this worktree with its skills, read-only, under any uid. */
export function containerArgs(options: ContainerOptions = {}): Promise<ContainerArgs> {
  return withContext(options, async (context) => {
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
    const set = setDigest(entriesOf(skills));
    const mounts = [...projectMounts(context, worktree), await skillsMount(context, set, options)];
    const env = {
      SKILLMOUNT_MOUNT_POINT: context.mountPoint,
      // git refuses a repository that another uid owns.
      GIT_CONFIG_COUNT: '1',
      GIT_CONFIG_KEY_0: 'safe.directory',
      GIT_CONFIG_VALUE_0: worktree.root,
    };
    if (isWithin('/root', context.mountPoint)) {
      context.warn('in most images only root can enter /root; for another uid, move mount_point in the settings');
    }
    const args = [
      ...mounts.flatMap((mount) => ['--mount', formatMount(mount)]),
      ...Object.entries(env).flatMap(([name, value]) => ['--env', `${name}=${value}`]),
      ...['--workdir', worktree.root],
    ];
    return { set: prefixed(set), args, mounts, env, workdir: worktree.root };
  });
}

/** At the host's paths, since a linked worktree and its git folder name each other by them. */
function projectMounts({ home }: Context, { root, commonDir }: Worktree): ContainerMount[] {
  const folders = isWithin(root, commonDir) ? [root] : [root, commonDir];
  const binds = folders.map((folder) => ({ source: folder, target: folder, readOnly: false }));
  // A CI cache often lies in the checkout, which would bring in the token and a writable store.
  const real = realPath(home);
  const exposed = folders.some((folder) => isWithin(folder, real));
  return exposed ? [...binds, { source: null, target: real, readOnly: false }] : binds;
}

async function skillsMount(context: Context, set: string, { store }: ContainerOptions): Promise<ContainerMount> {
  const view = await shownStore(context);
  return store
    ? { source: view.root, target: context.mountPoint, readOnly: true }
    : { source: pathOf(view, 'sets', set), target: setPath(context, set), readOnly: true };
}

/** `--mount` is one line of CSV. Unlike `--volume` it can spell any path, and never creates a missing source. */
function formatMount({ source, target, readOnly }: ContainerMount): string {
  const fields = source
    ? ['type=bind', `source=${source}`, `target=${target}`]
    : ['type=tmpfs', `target=${target}`, 'tmpfs-mode=755'];
  return [...fields, ...(readOnly ? ['readonly'] : [])]
    .map((field) => (/[",\n]/.test(field) ? `"${field.replaceAll('"', '""')}"` : field))
    .join(',');
}
