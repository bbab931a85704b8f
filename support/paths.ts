import { join } from 'node:path';

/** Every folder in skillmount's home. */
export const HOME_FOLDERS = {
  cache: 'store',
  records: 'worktrees',
  origins: 'origins',
  addedPaths: 'added-paths',
  parsed: 'parsed',
  /** The copies that `patch` hands out to be edited. */
  edits: 'edits',
  /** The writable skills of main checkouts, where Gemini CLI would refuse them in the git folder. */
  writable: 'writable',
  /** What shares have told this machine: which source gave a skill, and which digests are blocked. */
  vouched: 'vouched',
  blocks: 'blocks',
  shares: 'shares',
  rcloneCache: 'rclone-cache',
};

/** Everything in the home. They are hidden from git by name, since the user may keep other files there. */
export const HOME_NAMES = {
  ...HOME_FOLDERS,
  mountPoint: 'mnt',
  token: 'token',
  namedTokens: 'tokens.json',
  savedMount: 'mount.json',
  davfs2Settings: 'davfs2.conf',
  serveLog: 'serve.log',
  rcloneLog: 'rclone.log',
  mount_webdavLog: 'mount_webdav.log',
};

const PATHS = {
  ...HOME_NAMES,
  /** Laid out as the share: `index`, `sets` and `skills`. */
  published: 'store/v1',
  scratch: 'store/tmp',
  mutexes: 'store/mutexes',
  claims: 'store/claims',
  setAside: 'store/set-aside',
  /** For each worktree, the sets that its containers and sandboxes may see. */
  views: 'store/views',
  /** Exists only in the stand-in for the home that `exec` shows. */
  hiddenMark: 'hidden-by-exec',
};

export function inHome(home: string, what: keyof typeof PATHS, ...below: string[]): string {
  return join(home, PATHS[what], ...below);
}
