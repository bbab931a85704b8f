// A throwaway machine for the agents: a HOME, a source of skills, and projects that pin them.

import assert from 'node:assert/strict';
import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { agentFolder } from '../../resolver/agents.ts';
import type { Env } from '../../support/env.ts';
import { run } from '../../support/run.ts';

export const ROOT = fileURLToPath(new URL('../..', import.meta.url));
export const PATH = `${dirname(process.execPath)}:/usr/local/bin:/usr/bin:/bin:/usr/sbin:/sbin`;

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
}

export async function createWorld(cwd: string, installed: string): Promise<Place> {
  // Copilot may read all of the temporary folder, so the store must not be in the one that it knows.
  const env = { PATH: `${installed}/node_modules/.bin:${PATH}`, HOME: join(cwd, 'home'), TMPDIR: join(cwd, 'tmp') };
  const world = { cwd, env };
  mkdirSync(env.TMPDIR);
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
  await skillmount(main, ['add', 'acme/skills', '--all']);
  await commit(main, {});

  const cwd = layout === 'folder link' ? join(folder, 'linked') : main.cwd;
  if (cwd !== main.cwd) await execute(main, 'git', ['worktree', 'add', '--detach', cwd]);
  if (setup.settings) write(folder, { 'skillmount/config.yaml': setup.settings });
  const env = { ...world.env, XDG_CONFIG_HOME: folder };
  const { stdout, stderr } = await skillmount({ cwd, env }, ['place', '--agent', id]);
  assert.equal(stdout.match(/ -> /g)?.length, layout === 'folder link' ? 1 : PINNED.length);
  return { ...world, cwd, layout, advice: stderr };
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
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), content);
  }
}

export function skillmount(place: Place, args: string[]) {
  return execute(place, process.execPath, [join(ROOT, 'dist/cli/main.cjs'), ...args]);
}

/** Runs a program, which must succeed. */
export async function execute(place: Place, program: string, args: string[], more: { env?: Env; input?: string } = {}) {
  const { status, stdout, stderr } = await run(program, args, {
    cwd: place.cwd,
    env: { ...place.env, ...more.env },
    input: more.input,
    signal: AbortSignal.timeout(120_000),
  });
  assert.ok(status === 0, `${program} ${args.join(' ')} exited with ${status}\n${stdout}${stderr}`);
  return { stdout: stdout.toString(), stderr };
}

async function commit(repository: Place, files: Files): Promise<void> {
  write(repository.cwd, files);
  for (const args of ['init', 'add --all', 'commit -m change']) await execute(repository, 'git', args.split(' '));
}
