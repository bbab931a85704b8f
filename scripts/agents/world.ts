// A throwaway machine for the agents: a HOME, a source of skills, and projects that pin them.

import assert from 'node:assert/strict';
import { chownSync, existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { agentFolder } from '../../resolver/agents.ts';
import type { Env } from '../../support/env.ts';
import { findProgram } from '../../support/programs.ts';
import { run } from '../../support/run.ts';

export const ROOT = fileURLToPath(new URL('../..', import.meta.url));
const SYSTEM_PATH = '/usr/local/bin:/usr/bin:/bin:/usr/sbin:/sbin';
export const PATH = `${dirname(process.execPath)}:${SYSTEM_PATH}`;

/** Root may write to a read-only file, so all but the mounts run as this user: nobody. */
export const USER = 65534;

export const PINNED = ['pdf', 'docx'];
export const COMMITTED = 'house-style';
/** The content of `reference.md`, which the pdf skill bundles. */
export const BUNDLED = 'A line that only the bundled file holds';

export const LAYOUTS = ['folder link', 'link per skill'] as const;
export type Layout = (typeof LAYOUTS)[number];

type Files = Record<string, string>;

/** Where a program runs. Its environment is this and nothing more. */
export interface Place {
  cwd: string;
  env: Env & { HOME: string };
  asRoot?: boolean;
}

export interface Placed extends Place {
  layout: Layout;
  /** What `place` wrote to standard error. */
  advice: string;
}

export interface Setup {
  /** More files to commit. */
  files?: Files;
  /** The text of skillmount's settings. */
  settings?: string;
  /** Skills to list as `writable` in the manifest. */
  writable?: string[];
}

/** The caller has a mount namespace of its own. */
export async function createWorld(cwd: string, installed: string): Promise<Place> {
  const programs = { agents: installed, node: join(process.execPath, '../..'), skillmount: ROOT };
  // Copilot may read all of the temporary folder, so the cache must not be in the one that it knows.
  const env = {
    PATH: `${cwd}/agents/node_modules/.bin:${cwd}/node/bin:${SYSTEM_PATH}`,
    HOME: join(cwd, 'home'),
    TMPDIR: join(cwd, 'tmp'),
  };
  const world = { cwd, env };
  chownSync(cwd, USER, USER);
  makeFolder(env.TMPDIR);
  // The programs may lie in a folder that only root can enter.
  for (const [name, folder] of Object.entries(programs))
    await execute({ ...world, asRoot: true }, 'mount', ['--bind', '-o', 'ro,X-mount.mkdir', folder, join(cwd, name)]);
  write(env.HOME, {
    '.gitconfig': `[user]\nname = Test\nemail = test@example.invalid\n[init]\ndefaultBranch = main\n[url "file://${cwd}/github/"]\ninsteadOf = https://github.com/\n`,
  });
  await commit(
    { env, cwd: join(cwd, 'github/acme/skills.git') },
    { ...skillFiles('skills', 'project', PINNED), 'skills/pdf/reference.md': `${BUNDLED}\n` },
  );
  return world;
}

let projects = 0;

/** Places a new project for one agent: a folder link in a linked worktree, or a link per skill in the main checkout. */
export async function placeProject(world: Place, id: string, layout: Layout, setup: Setup = {}): Promise<Placed> {
  const folder = join(world.cwd, `project-${++projects}`);
  const main = { ...world, cwd: join(folder, 'main') };
  const own = layout === 'link per skill' ? skillFiles(agentFolder(id), 'project', [COMMITTED]) : {};
  await commit(main, { 'README.md': 'hello\n', ...own, ...setup.files });
  await skillmount(main, ['add', 'acme/skills', '--all', '--no-place']);
  await commit(main, setup.writable ? manifestWith(main, setup.writable) : {});

  const cwd = layout === 'folder link' ? join(folder, 'linked') : main.cwd;
  if (cwd !== main.cwd) await execute(main, 'git', ['worktree', 'add', '--detach', cwd]);
  if (setup.settings) write(folder, { 'skillmount/config.yaml': setup.settings });
  const env = { ...world.env, XDG_CONFIG_HOME: folder };
  const { stdout, stderr } = await skillmount({ cwd, env }, ['place', '--agent', id]);
  assert.equal(stdout.match(/ -> /g)?.length, layout === 'folder link' && !setup.writable ? 1 : PINNED.length);
  return { ...world, cwd, layout, advice: stderr };
}

/** The project's manifest, with these skills made writable. */
export function manifestWith({ cwd }: Place, writable: string[]): Files {
  const manifest = readFileSync(join(cwd, '.skillmount.yaml'), 'utf8').replace('version: 1', 'version: 2');
  return { '.skillmount.yaml': `${manifest}writable: [${writable}]\n` };
}

/** Stands in one `SKILL.md` and nowhere else, so an agent that shows it has loaded that file. */
export function description(owner: 'project' | 'global', name: string): string {
  return `The ${owner} skill called ${name}`;
}

export function skillFiles(folder: string, owner: 'project' | 'global', names: string[]): Files {
  return Object.fromEntries(
    names.map((name) => [
      `${folder}/${name}/SKILL.md`,
      `---\nname: ${name}\ndescription: ${description(owner, name)}\n---\nFollow these steps.\n`,
    ]),
  );
}

export function write(folder: string, files: Files): void {
  for (const [name, content] of Object.entries(files)) {
    makeFolder(dirname(join(folder, name)));
    writeFileSync(join(folder, name), content);
    chownSync(join(folder, name), USER, USER);
  }
}

function makeFolder(folder: string): void {
  if (existsSync(folder)) return;
  makeFolder(dirname(folder));
  mkdirSync(folder);
  chownSync(folder, USER, USER);
}

/** Mounts or unmounts as the user, who may use sudo for that while it lasts, and only in this namespace. */
export async function withSudo(world: Place, args: string[]): Promise<void> {
  const [root, sudoers] = [{ ...world, asRoot: true }, join(world.cwd, 'sudoers')];
  const programs = ['mount', 'umount'].map((name) => findProgram(name, world.env));
  writeFileSync(sudoers, `Defaults !fqdn\n#${USER} ALL=(root) NOPASSWD: ${programs.join(', ')}\n`, { mode: 0o440 });
  await execute(root, 'mount', ['--bind', sudoers, '/etc/sudoers']);
  await skillmount(world, args).finally(() => execute(root, 'umount', ['/etc/sudoers']));
}

export function skillmount(place: Place, args: string[]) {
  return execute(place, 'node', [join(place.env.HOME, '../skillmount/dist/cli/main.cjs'), ...args]);
}

/** Runs a program, which must succeed. */
export async function execute(place: Place, program: string, args: string[], more: { env?: Env; input?: string } = {}) {
  const user = place.asRoot ? [] : [`--reuid=${USER}`, `--regid=${USER}`, '--clear-groups'];
  const { status, stdout, stderr } = await run('setpriv', [...user, program, ...args], {
    cwd: place.cwd,
    env: { ...place.env, ...more.env },
    input: more.input,
    signal: AbortSignal.timeout(120_000),
  });
  assert.ok(status === 0, `${program} ${args.join(' ')} exited with ${status}\n${stdout}${stderr}`);
  return { stdout: stdout.toString(), stderr };
}

export async function commit(repository: Place, files: Files): Promise<void> {
  write(repository.cwd, files);
  for (const args of ['init', 'add --all', 'commit -m change']) await execute(repository, 'git', args.split(' '));
}
