// skillmount and its peers, each called in the quickest way that it offers.
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { Source } from './corpus.ts';
import {
  BARE_NODE,
  type Command,
  exec,
  git,
  newFolder,
  newUser,
  type Outcome,
  type Shell,
  SKILLMOUNT,
  writeFile,
} from './lab.ts';
import type { Plan } from './options.ts';

export interface Installer {
  name: string;
  /** Adds the skills named, or else all of them, and leaves them in .claude/skills. */
  add(source: Source, names?: string[]): Command;
  /** What a project commits. */
  tracked: string[];
  /** Gives a new worktree the project's skills, and where it leaves them. */
  place(source: Source): Command;
  placed: string;
  prepare?(shell: Shell): void;
  /** The oldest major version of Node that it runs on, if that is newer than ours. */
  node?: number;
}

export const OURS: Installer = {
  name: 'skillmount',
  add: ({ url }, names) => [...SKILLMOUNT, 'add', url, ...(names ? ['--skill', ...names] : ['--all'])],
  tracked: ['.skillmount.yaml', '.skillmount.lock.yaml'],
  place: () => [...SKILLMOUNT, 'place'],
  placed: '.claude/skills',
};

export const PEERS: (Installer & { package: string })[] = [
  {
    name: 'skills',
    package: 'skills@1.8.1',
    node: 22,
    add: ({ url }, names = ['*']) => peer('skills', 'add', url, '-s', ...names, '-a', 'claude-code', '-y'),
    tracked: ['skills-lock.json'],
    place: () => peer('skills', 'experimental_install'),
    placed: '.agents/skills',
  },
  {
    name: 'dotagents',
    package: '@sentry/dotagents@1.19.0',
    add: ({ url }, names = ['--all']) => peer('dotagents', 'add', `git:${url}`, ...names),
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
    // It has no lock, so each worktree installs again.
    tracked: [],
    place: ({ url }) => peer('openskills', 'install', url, '-y'),
    placed: '.claude/skills',
  },
];

export function whySkipped(installer: Installer, { noIsolation, newerNode }: Plan): string | undefined {
  if (installer === OURS) return undefined;
  return noIsolation ?? (needsNewerNode(installer) && !newerNode ? 'needs --newer-node' : undefined);
}

export function needsNewerNode({ node = 0 }: Installer): boolean {
  return Number.parseInt(process.versions.node, 10) < node;
}

/** An installer that runs on the newer Node is not charged for the time by which that Node starts more slowly. */
export async function runInstaller(plan: Plan, installer: Installer, shell: Shell, command: Command): Promise<Outcome> {
  const { newerNode } = plan;
  if (!newerNode || !needsNewerNode(installer)) return exec(shell, command);
  const onNewer = (words: Command) => words.map((word) => (word === process.execPath ? newerNode : word)) as [string];
  const outcome = await exec(shell, onNewer(command));
  const handicap = (await exec(shell, onNewer(BARE_NODE))).ms - (await exec(shell, BARE_NODE)).ms;
  return { ...outcome, ms: outcome.ms - Math.max(0, handicap) };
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
export async function pinnedProject(plan: Plan, installer: Installer, source: Source): Promise<Shell> {
  const shell = await newProject(installer, source);
  await runInstaller(plan, installer, shell, installer.add(source));
  await git(shell, 'add', '--', ...installer.tracked);
  await git(shell, 'commit', '--allow-empty', '--message=Pin skills');
  return shell;
}

export async function newWorktree(project: Shell): Promise<Shell> {
  const cwd = newFolder();
  await git(project, 'worktree', 'add', '--detach', cwd);
  return { ...project, cwd };
}
