// skillmount and its peers, each called in the quickest way that it offers.
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { Source } from './corpus.ts';
import { type Command, exec, git, IS_OLD_NODE, newFolder, newUser, type Shell, SKILLMOUNT, writeFile } from './lab.ts';
import type { Plan } from './options.ts';

export interface Installer {
  name: string;
  /** Adds the skills named, or else all of them. */
  add(source: Source, names?: string[]): Command;
  /** Where `add` leaves the skills. */
  added(shell: Shell): string;
  /** What a project commits. */
  tracked: string[];
  /** Gives a new worktree the project's skills, and where it leaves them. */
  place(source: Source): Command;
  placed: string;
  prepare?(shell: Shell): void;
  /** Why it cannot run here, if it cannot. */
  skip?: string;
}

export const OURS: Installer = {
  name: 'skillmount',
  add: ({ url }, names) => [...SKILLMOUNT, 'add', url, ...(names ? ['--skill', ...names] : ['--all'])],
  added: (shell) => join(cacheOf(shell), 'skills'),
  tracked: ['.skillmount.yaml', '.skillmount.lock.yaml'],
  place: () => [...SKILLMOUNT, 'place'],
  placed: '.claude/skills',
};

export const PEERS: (Installer & { package: string })[] = [
  {
    name: 'skills',
    package: 'skills@1.7.4',
    skip: IS_OLD_NODE ? 'needs Node 22' : undefined,
    add: ({ url }, names = ['*']) => peer('skills', 'add', url, '-s', ...names, '-a', 'claude-code', '-y'),
    added: ({ cwd }) => join(cwd, '.claude/skills'),
    tracked: ['skills-lock.json'],
    place: () => peer('skills', 'experimental_install'),
    placed: '.agents/skills',
  },
  {
    name: 'dotagents',
    package: '@sentry/dotagents@1.19.0',
    add: ({ url }, names = ['--all']) => peer('dotagents', 'add', `git:${url}`, ...names),
    added: ({ cwd }) => join(cwd, '.claude/skills'),
    tracked: ['agents.toml', 'agents.lock'],
    place: () => peer('dotagents', 'install'),
    placed: '.claude/skills',
    // Its `init` needs the internet, and so would its daily check for a new release.
    prepare({ cwd, env }) {
      writeFile(join(cwd, 'agents.toml'), 'version = 1\nagents = ["claude"]\n');
      const checked = { lastCheck: Date.now(), latestVersion: '0.0.0' };
      writeFile(join(env.HOME, '.dotagents/update-check.json'), JSON.stringify(checked));
    },
  },
  {
    name: 'openskills',
    package: 'openskills@1.5.0',
    // It takes all or one, and one only as `owner/repo/path`.
    add: ({ url, name }, names) => peer('openskills', 'install', names ? `${name}/skills/${names[0]}` : url, '-y'),
    added: ({ cwd }) => join(cwd, '.claude/skills'),
    // It has no lock, so each worktree installs again.
    tracked: [],
    place: ({ url }) => peer('openskills', 'install', url, '-y'),
    placed: '.claude/skills',
  },
];

export function whySkipped(installer: Installer, { noIsolation }: Plan): string | undefined {
  return installer === OURS ? undefined : (noIsolation ?? installer.skip);
}

function peer(bin: string, ...args: string[]): Command {
  return [process.execPath, join(tmpdir(), 'peers/node_modules/.bin', bin), ...args];
}

export function cacheOf({ env }: Shell): string {
  return join(env.SKILLMOUNT_HOME, 'store/v1');
}

/** A new user's empty repository. For that user, GitHub is the source's server. */
export async function newProject(installer: Installer, source: Source): Promise<Shell> {
  const shell = newUser();
  await git(shell, 'config', '--global', `url.${source.origin}.insteadOf`, 'https://github.com/');
  await git(shell, 'init', '--initial-branch=main');
  installer.prepare?.(shell);
  return shell;
}

/** A project that has added skills and committed its lock. Its user's cache is warm. */
export async function pinnedProject(installer: Installer, source: Source, names?: string[]): Promise<Shell> {
  const shell = await newProject(installer, source);
  await exec(shell, installer.add(source, names));
  await git(shell, 'add', '--', ...installer.tracked);
  await git(shell, 'commit', '--allow-empty', '--message=Pin skills');
  return shell;
}

export async function newWorktree(project: Shell): Promise<Shell> {
  const cwd = newFolder();
  await git(project, 'worktree', 'add', '--detach', cwd);
  return { ...project, cwd };
}
