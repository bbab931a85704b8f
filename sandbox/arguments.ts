// What bubblewrap is told. The command sees the machine as it is, but for what is named here.
import { existsSync, readFileSync, statSync } from 'node:fs';
import { dirname, join, relative } from 'node:path';
import { type MountEntry, parseMountInfo } from '../machine/mount/table.ts';
import { isRoot } from '../machine/mount/tools.ts';
import { ignoring, MISSING } from '../support/error.ts';
import { isWithin, realPath } from '../support/files.ts';

export interface Sandbox {
  cwd: string;
  /** Paths that are replaced by empty, read-only ones. */
  hidden: string[];
  /** An empty folder to make inside a hidden one. */
  mark: string;
  readOnly: string[];
  /** Folders that can be written, but neither removed nor renamed. */
  fixed: string[];
  /** Folders that stay writable although they lie in a read-only folder. */
  writable: string[];
  /** What to show inside the hidden ones. It is read-only unless it says otherwise. */
  shown: { source: string; target: string; writable?: boolean }[];
}

export function sandboxArguments(sandbox: Sandbox): string[] {
  const table = parseMountInfo(readFileSync('/proc/self/mountinfo', 'utf8'));
  const everywhere = (paths: string[]) =>
    [...new Set(paths)].flatMap((path) => (existsSync(path) ? pathsTo(realPath(path), table) : []));
  const hidden = outermost(everywhere(sandbox.hidden));
  const hiddenFolders = hidden.filter((path) => statSync(path).isDirectory());
  const guarded = everywhere(sandbox.readOnly).filter(isReachable);
  const readOnly = outermost(guarded);
  const writable = sandbox.writable.filter((path) => readOnly.some((folder) => isWithin(folder, path)));
  const readOnlyAgain = outermost(guarded.filter((path) => writable.some((folder) => isWithin(folder, dirname(path)))));
  const fixed = everywhere(sandbox.fixed).filter(isReachable);
  const unmovable = [...fixed, ...ancestorsOf([...hidden, ...readOnly, ...readOnlyAgain, ...fixed])];
  const inPlace = (flag: string, paths: string[]) => paths.flatMap((path) => [flag, path, path]);
  return [
    // From a user namespace of its own, not even uid 0 can undo a mount, or look through /proc/<pid>/root of a process
    // outside. Processes and the network stay shared, so the terminal and local servers work as they always do.
    ['--unshare-user', '--cap-drop', 'ALL', '--die-with-parent', '--bind', '/', '/'],
    ['--uid', String(process.getuid?.()), '--gid', String(process.getgid?.())],
    // A mount point cannot be renamed, so the command cannot move one of these away and put its own there. Each bind
    // covers the deeper ones before it, since hard links and renames would fail across a bind that stayed on top.
    inPlace('--bind', unmovable),
    // The disks and the kernel's settings belong to uid 0, which needs no capability to write them.
    ['--dev', '/dev'],
    inPlace('--ro-bind-try', isRoot() ? ['/sys', '/proc/sys', '/proc/sysrq-trigger'] : []),
    inPlace('--ro-bind', readOnly),
    inPlace('--bind', writable),
    inPlace('--ro-bind', readOnlyAgain),
    ...hidden.map((path) => (hiddenFolders.includes(path) ? ['--tmpfs', path] : ['--ro-bind', '/dev/null', path])),
    ['--dir', sandbox.mark],
    ...sandbox.shown.map(({ source, target, writable }) => [writable ? '--bind' : '--ro-bind', source, target]),
    ...hiddenFolders.map((folder) => ['--remount-ro', folder]),
    ['--chdir', sandbox.cwd],
  ].flat();
}

/** `path`, and wherever another mount of its file system shows it or a part of it. */
function pathsTo(path: string, table: readonly MountEntry[]): string[] {
  const holder = table.findLast(({ target }) => isWithin(target, path) && isSameDevice(target, path));
  if (!holder) return [path];
  const inner = join(holder.root, relative(holder.target, path));
  const others = table.flatMap(({ type, source, root, target }) => {
    if (type !== holder.type || source !== holder.source) return [];
    if (isWithin(inner, root)) return [target];
    return isWithin(root, inner) ? [join(target, relative(root, inner))] : [];
  });
  return [path, ...others.filter((other) => isSameDevice(other, path) && isReachable(other))];
}

function isReachable(path: string): boolean {
  return !ancestorsOf([path]).some(isClosed);
}

/** Root can enter another user's private folder, but not from the sandbox, where it has no capabilities. */
function isClosed(folder: string): boolean {
  const { uid, gid, mode } = statSync(folder);
  return isRoot() && uid !== 0 && !(mode & (process.getgroups?.().includes(gid) ? 0o011 : 0o001));
}

function isSameDevice(...paths: [string, string]): boolean {
  const [a, b] = paths.map((path) => ignoring([...MISSING, 'EACCES'], () => statSync(path).dev));
  return a !== undefined && a === b;
}

function outermost(paths: string[]): string[] {
  const all = new Set(paths);
  return [...all].filter((path) => !ancestorsOf([path]).some((folder) => all.has(folder)));
}

/** Deepest first. */
function ancestorsOf(paths: string[]): string[] {
  const folders = new Set<string>();
  for (const path of paths) for (let at = dirname(path); at !== '/'; at = dirname(at)) folders.add(at);
  return [...folders].sort((a, b) => b.length - a.length);
}
